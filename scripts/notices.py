"""Usage: notices.py

Prints the licence notices of the crates that are linked into reviewfleet on this platform.
It fails if it finds no text for one of them.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

# As `cargo metadata` describes it.
Package = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
INTRODUCTION = """\
Third-party notices

reviewfleet contains the Rust standard library, and the crates below with the C code that they bundle. Each text follows
the names of the crates that it belongs to. The source of each crate is on crates.io, under its name and version."""
RULE = "=" * 120

NOTICE_NAME = re.compile(r"\.?((un)?licen[cs]es?|copying|copyright|notices?|authors)([-_.].*)?", re.IGNORECASE)
UNLINKED_FOLDERS = {"benches", "examples", "test_data", "tests"}
COPYRIGHT_COMMENT = re.compile(r"^\s*//\W*(Copyright .*\S)", re.MULTILINE)
# By crate, a file of bundled code and the notice in it, where that code has no licence file.
NOTICES_IN_CODE = {"libsqlite3-sys": ("sqlite3/sqlite3.h", r"\*\* The author disclaims copyright.*?than you give\.")}
# Some crates declare a licence and leave its file out. These find its terms in the files of other crates.
STANDARD_TERMS = {
    "Apache-2.0": r"Apache License\s+Version 2\.0, January 2004.*?END OF TERMS AND CONDITIONS",
    "MIT": r"Permission is hereby granted, free of charge.*?DEALINGS\s+IN\s+THE\s+SOFTWARE\.",
}


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def linked_packages() -> list[Package]:
    # Unlike `cargo metadata`, `cargo tree` leaves out what only the features of tests and build scripts bring in.
    edges = ["--package", "reviewfleet", "--edges", "normal,no-proc-macro", "--prefix", "none"]
    linked = {tuple(line.split()[:2]) for line in output("cargo", "tree", "--locked", *edges).splitlines()}
    platform = output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", platform))
    others = (package for package in metadata["packages"] if package["id"] not in metadata["workspace_members"])
    return [package for package in others if (package["name"], f"v{package['version']}") in linked]


def folder_of(package: Package) -> Path:
    return Path(package["manifest_path"]).parent


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace").strip("\n")


def own_texts(package: Package) -> dict[Path, str]:
    """By their path in the crate. Those of bundled code lie in its folders."""
    folder, texts = folder_of(package), {}
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder)
        is_notice = any(map(NOTICE_NAME.fullmatch, path.parts)) or str(path) == package["license_file"]
        is_linked = UNLINKED_FOLDERS.isdisjoint(path.parts)
        if is_notice and is_linked and file.is_file() and file.suffix != ".rs" and read(file).strip():
            texts[path] = read(file)
    if package["name"] in NOTICES_IN_CODE:
        name, pattern = NOTICES_IN_CODE[package["name"]]
        found = re.search(pattern, read(folder / name), re.DOTALL)
        texts[Path(name)] = found[0] if found else sys.exit(f"error: {folder / name} no longer has its notice")
    return texts


def standard_terms(licence: str, texts: list[str]) -> str | None:
    """The most common wording, so that one crate's changes to it are not passed on."""
    found = Counter(match[0] for text in texts if (match := re.search(STANDARD_TERMS[licence], text, re.DOTALL)))
    return found.most_common(1)[0][0] if found else None


def declared_text(package: Package, terms: dict[str, str | None]) -> str:
    """For a crate without a licence file: whom it names, and the terms of a licence that it lets us choose."""
    declared = package["license"] or ""
    choices = [] if " AND " in declared else re.split(" OR |/", declared)
    licence = next((each for each in terms if each in choices and terms[each]), None)
    if not licence:
        sys.exit(f"error: found no licence text for {package['name']} {package['version']} ({declared or 'none'})")
    sources = folder_of(package).glob("src/**/*.rs")
    holders = sorted({line for file in sources for line in COPYRIGHT_COMMENT.findall(read(file))})
    holders = holders or [f"By {', '.join(package['authors']) or 'the authors of ' + package['name']}"]
    note = f"The crate has no licence file. These are the standard terms of {licence}, which it declares."
    return "\n".join([note, "", *holders, "", str(terms[licence])])


def notices(packages: list[Package]) -> str:
    own = [(package, own_texts(package)) for package in packages]
    every_text = [text for _, texts in own for text in texts.values()]
    terms = {licence: standard_terms(licence, every_text) for licence in STANDARD_TERMS}
    entries = [("The Rust standard library (MIT OR Apache-2.0)", str(terms["Apache-2.0"]))]
    for package, texts in own:
        name = f"{package['name']} {package['version']} ({package['license'] or 'see the text'})"
        entries += [(f"{name}: {path}", text) for path, text in texts.items()]
        # A file in a folder is about bundled code, and a list of authors grants nothing.
        if not any(len(path.parts) == 1 and path.stem.upper() not in ("AUTHORS", "NOTICE") for path in texts):
            entries.append((f"{name}: {package['repository'] or 'no repository'}", declared_text(package, terms)))

    # Texts that differ only in their spaces and line breaks are printed once.
    groups = defaultdict(list)
    for name, text in entries:
        groups[" ".join(text.split())].append((name, text))
    sections = ("\n".join([RULE, *(name for name, _ in group), RULE, "", group[0][1]]) for group in groups.values())
    return "\n\n".join([INTRODUCTION, *sections]) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(notices(linked_packages()).encode())
