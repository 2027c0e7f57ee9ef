"""The other reviewers: how each is installed, pointed at the loopback model, and told that all is well."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from changes import Change
from measure import Run, run

from scripted_model import Call, Json, Reply, Script, json_reply
from servers import LOCAL, ROOT

KEY = "not-a-key"
SUMMARY = "It changes the compiler and its tests."


@dataclass(frozen=True)
class Tool:
    name: str
    package: str
    version: str
    installer: Callable[[str, str, Path], None]
    answer: Script
    review: Callable[[Path, Change, str, dict[str, str]], tuple[Run, bool]]
    """Takes its folder, a change, the model's URL and an environment. Says whether the tool reported success."""

    def install(self) -> Path:
        folder = LOCAL / f"bench/{self.name}-{self.version}"
        if not (folder / "installed").exists():
            print(f"Installing {self.name} {self.version}.", file=sys.stderr)
            self.installer(self.package, self.version, folder)
            (folder / "installed").touch()
        return folder


def need(*programs: str) -> None:
    subprocess.run([ROOT / "scripts/install.sh", *programs], check=True)


def from_pypi(package: str, version: str, folder: Path) -> None:
    # PR-Agent needs 3.12.
    recent = sys.version_info >= (3, 12)
    need("venv" if recent else "python3.12")
    python = sys.executable if recent else LOCAL / "conda/bin/python3.12"
    subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", f"{package}=={version}"], check=True)


def from_npm(package: str, version: str, folder: Path) -> None:
    need("npm")
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    subprocess.run(["npm", "install", *flags, "--prefix", folder, f"{package}@{version}"], check=True)


def lintro_answer(call: Call) -> Reply:
    if "You are generating review questions" in call.prompt:
        question = {"id": "G1", "question": "Can a total be negative?", "rationale": "It is not checked."}
        return json_reply({"generated_questions": [question]})
    if "You are the final pass over a pull request" in call.prompt:
        summary = {"headline": SUMMARY, "walkthrough": [{"text": SUMMARY, "finding_ref": ""}]}
        verdict = {"deciding_factor": "Nothing blocks it.", "failure_mechanism": "", "files_needing_attention": []}
        return json_reply({"summary": summary, "verdict_reasoning": verdict, "duplicates": [], "findings": []})
    return json_reply({"findings": [], "flagged_files": []})


def lintro_review(folder: Path, change: Change, url: str, env: dict[str, str]) -> tuple[Run, bool]:
    settings = {"LINTRO_AI_ENABLED": "true", "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY}
    flags = ["--review", "--provider", "openai", "--transport", "api", "--base", change.base, "--output", "json"]
    ran = run([folder / "bin/lintro", "review", *flags], change.repository, {**env, **settings})
    return ran, ran.code == 0 and not json.loads(ran.stdout)["partial"]


def open_code_review_answer(call: Call) -> Reply:
    if call.has_tools:
        return Reply('{"state": "DONE"}', tool="task_done")
    if "You are a file grouping assistant" in call.prompt:
        # Ten is the most that it allows in a group, so this answer costs it the fewest calls.
        files = [int(index) for index in re.findall(r"^\[(\d+)\] ", call.prompt, re.MULTILINE)]
        return json_reply([{"label": f"Part {at}", "files": files[at : at + 10]} for at in range(0, len(files), 10)])
    return Reply(f"Summary: {SUMMARY}\n\nIssues\n\n(none)")


def open_code_review_review(folder: Path, change: Change, url: str, env: dict[str, str]) -> tuple[Run, bool]:
    # The native program, since npm's launcher starts an updater.
    (program,) = folder.glob("node_modules/@alibaba-group/ocr-*/bin/opencodereview")
    settings = {
        "OCR_LLM_URL": f"{url}/v1/chat/completions",
        "OCR_LLM_TOKEN": KEY,
        "OCR_LLM_MODEL": "gpt-4o",
        "OCR_USE_ANTHROPIC": "false",
        "OCR_NO_UPDATE": "1",
    }
    flags = ["--from", change.base, "--to", change.head, "--format", "json"]
    ran = run([program, "review", *flags], change.repository, {**env, **settings})
    return ran, ran.code == 0 and open_code_review_finished(json.loads(ran.stdout))


def open_code_review_finished(report: Json) -> bool:
    """To give up on a group that is over its token budget is how it works by default, and is not a failure."""
    coverage = report["manifest"]["coverage"]
    return bool(coverage["completed"]) and all(item["classification"] == "budget" for item in coverage["failed"])


def pr_agent_answer(_: Call) -> Reply:
    return Reply(
        "review:\n"
        "  estimated_effort_to_review_[1-5]: 3\n"
        "  relevant_tests: 'Yes'\n"
        "  key_issues_to_review: []\n"
        "  security_concerns: 'No'\n"
    )


def pr_agent_review(folder: Path, change: Change, url: str, env: dict[str, str]) -> tuple[Run, bool]:
    # LiteLLM ships the price table and the tokenizers that it and tiktoken would otherwise download.
    (tokenizers,) = folder.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    settings = {
        "CONFIG__GIT_PROVIDER": "local",
        "OPENAI__API_BASE": f"{url}/v1",
        "OPENAI__KEY": KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TIKTOKEN_CACHE_DIR": str(tokenizers),
    }
    ran = run([folder / "bin/pr-agent", "--pr_url", change.base, "review"], change.repository, {**env, **settings})
    written = change.repository / "review.md"
    return ran, ran.code == 0 and written.exists() and "No major issues detected" in written.read_text()


LINTRO = Tool("lintro", "lintro[ai]", "0.173.1", from_pypi, lintro_answer, lintro_review)
OPEN_CODE_REVIEW = Tool(
    "open-code-review",
    "@alibaba-group/open-code-review",
    "1.12.4",
    from_npm,
    open_code_review_answer,
    open_code_review_review,
)
PR_AGENT = Tool("PR-Agent", "pr-agent", "0.49.0", from_pypi, pr_agent_answer, pr_agent_review)
TOOLS = (OPEN_CODE_REVIEW, LINTRO, PR_AGENT)
