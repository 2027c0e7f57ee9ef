"""Builds deploy/Dockerfile around an unpacked release archive, and reviews a change inside the image.

Its base is a Debian that is made from this machine's packages, so no registry is needed.
"""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

from archive import NOTICES
from client import REVIEW, Client, require_finding
from model_double import ModelDouble
from tools import attempt, output, require, run

from servers import LOCAL, ROOT

RUNTIME = ("--runtime", "runc", "--network", "host")
LIMITS = ("--ulimit", "nofile=4096:4096")


def base_system() -> Path:
    """The same release as this machine's, so that it can run a binary that was built here."""
    release = run("sh", "-c", '. /etc/os-release && echo "$VERSION_CODENAME"').strip()
    archive = LOCAL / f"{release}.tar"
    if not archive.exists():
        partial = archive.with_suffix(".partial.tar")
        run("mmdebstrap", "--variant=apt", release, partial, env=os.environ)
        partial.replace(archive)
    return archive


def check(folder: Path, release: Path, model: ModelDouble, client: Client) -> None:
    def buildah(*words: str | Path) -> subprocess.CompletedProcess[str]:
        storage: list[str | Path] = ["--root", folder / "root", "--runroot", folder / "run", "--storage-driver", "vfs"]
        # apt needs the caller's proxy, if there is one.
        return attempt("buildah", *storage, "--cgroup-manager", "cgroupfs", *words, env=os.environ)

    folder.mkdir()
    try:
        base = output(buildah("from", "scratch")).strip()
        output(buildah("add", base, base_system(), "/"))
        output(buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base))
        output(buildah("commit", "--rm", base, "base"))
        inputs = ["--build-arg", "RUNTIME_BASE=localhost/base", "--build-context", f"binary={release}"]
        dockerfile = ROOT / "deploy/Dockerfile"
        output(buildah("build", *RUNTIME, *LIMITS, *inputs, "--pull-never", "--file", dockerfile, "--tag=fleet", ROOT))

        container = output(buildah("from", *LIMITS, "--pull-never", "localhost/fleet")).strip()
        config = json.loads(output(buildah("inspect", container)))["OCIv1"]["config"]
        output(buildah("copy", "--chown", config["User"], container, client.repository, "/change"))

        def inside(*command: str, env: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
            options = [*RUNTIME, "--cap-drop=all", "--workingdir=/change", *(f"--env={pair}" for pair in env)]
            return buildah("run", *options, container, "--", *command)

        require(output(inside("id", "-u")).strip() == "65532", "the image does not run as the chart's user")
        notices = output(inside("cat", f"/usr/share/doc/reviewfleet/{NOTICES}"))
        require(notices == (release / NOTICES).read_text(), "the image does not have the archive's licence notices")
        # With -G, ssh looks up its user and connects to nothing.
        output(inside("sh", "-ec", "ssh -G git.example.com; test -s /etc/ssl/certs/ca-certificates.crt"))
        settings = {"PROVIDER": "openai", "NAME": "double", "BASE_URL": model.url, "API_KEY": model.key}
        env = tuple(f"REVIEWFLEET_MODEL__{key}={value}" for key, value in settings.items())
        require_finding(inside(*config["Entrypoint"], *REVIEW, env=env))
    finally:
        # Without root, only buildah can delete files that belong to a container's users.
        buildah("rm", "--all")
        buildah("rmi", "--all")
