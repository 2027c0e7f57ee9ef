"""Packs a release archive around a binary that exists, and checks its licence notices."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from tools import require, run

from notices import notices
from servers import ROOT

NOTICES = "THIRD-PARTY-NOTICES.txt"
# What the notices must hold of bundled C code, and of crates that have no licence file.
EXPECTED = (
    r"^aws-lc-sys .*: aws-lc/LICENSE$",
    r"The author disclaims copyright to this source code",
    r"Copyright \(C\) 2002-present Jason Evans",
    r"^tree-sitter-python .*: LICENSE$",
    r"^tree-sitter-typescript ",
    r"^Copyright \(c\) Microsoft Corporation",
)
# One each of our own crates, those of the tests, those of build scripts, and macros.
UNLINKED = ("reviewfleet-diff", "proptest", "cc", "serde_derive")


def unpacked(folder: Path, binary: Path) -> Path:
    archive = run(ROOT / "scripts/package.sh", binary, folder, env=os.environ).strip()
    shutil.unpack_archive(archive, folder)
    return Path(archive.removesuffix(".tar.gz"))


def check(contents: Path) -> None:
    text = (contents / NOTICES).read_text()
    for pattern in EXPECTED:
        require(re.search(pattern, text, re.MULTILINE), f"{NOTICES} has nothing like {pattern}")
    listed = set(re.findall(r"^(\S+) (\d\S+) \(", text, re.MULTILINE))
    require({name for name, _ in listed}.isdisjoint(UNLINKED), f"{NOTICES} lists one of {UNLINKED}")

    # The messages of panics name their source files, so the binary itself tells most of the crates in it.
    paths = re.findall(rb"/registry/src/[^/]+/([\w-]+?)-(\d+\.\d+\.[^/]+)/", (contents / "reviewfleet").read_bytes())
    linked = {(name.decode(), version.decode()) for name, version in paths}
    require(len(linked) > 100, f"the binary names only {len(linked)} crates")
    require(linked <= listed, f"{NOTICES} lacks {sorted(linked - listed)}")
    check_crate_without_text(contents.with_name("crate"))


def check_crate_without_text(folder: Path) -> None:
    folder.mkdir()
    about = {"name": "bare", "version": "1.0.0", "license": "Zlib", "license_file": None, "repository": None}
    try:
        notices([{**about, "manifest_path": folder / "Cargo.toml"}])
        refusal = ""
    except SystemExit as error:
        refusal = str(error)
    require("no licence text for bare 1.0.0" in refusal, "a crate without a licence text was accepted")
