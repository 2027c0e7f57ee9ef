"""Starts servers on loopback, and stops them in reverse order however the script ends."""

from __future__ import annotations

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
LOCAL = ROOT / ".local"
HOST = "127.0.0.1"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
START_SECONDS = 180
STOP_SECONDS = 30
NOBODY = 65_534

_ports_given: set[int] = set()


def say(message: str) -> None:
    # A closed terminal must not keep the servers from being stopped.
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def free_port() -> int:
    while True:
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            port: int = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def answers_ok(port: int, path: str) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=2)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False


@dataclass
class Server:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def fail(self, what: str) -> NoReturn:
        tail = self.log.read_text(errors="replace").splitlines()[-15:]
        sys.exit("\n  ".join([f"error: {self.name} {what}. The end of {self.log}:", *tail]))

    def stop(self) -> None:
        say(f"Stopping {self.name}")
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        # The whole group, since RabbitMQ's script has children.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Servers:
    def __init__(self, logs: Path, cleanup: ExitStack) -> None:
        self._logs = logs
        self._cleanup = cleanup
        self._running: list[Server] = []

    def start(
        self,
        name: str,
        command: Sequence[str | Path],
        ready: Callable[[], bool],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        user: int | None = None,
    ) -> Server:
        """Returns once the server is ready."""
        say(f"Starting {name}")
        log = self._logs / f"{name}.log"
        with log.open("wb") as output:
            # In a session of its own a server misses the terminal's Ctrl-C, which leaves the order to us.
            process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                user=user,
                group=user,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        server = Server(name, process, log)
        self._cleanup.callback(server.stop)
        self._running.append(server)

        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if time.monotonic() > deadline:
                server.fail(f"was not ready after {START_SECONDS} s")
            self._pause_and_check()
        return server

    def wait_until(self, what: str, happened: Callable[[], object], seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not happened():
            if time.monotonic() > deadline:
                sys.exit(f"error: waited {seconds} s in vain until {what}. The logs are in {self._logs}.")
            self._pause_and_check()

    @contextmanager
    def nested(self) -> Iterator[Servers]:
        """What is started within this block stops at its end."""
        with ExitStack() as cleanup:
            yield Servers(self._logs, cleanup)

    def pid(self, name: str) -> int:
        return next(server.process.pid for server in self._running if server.name == name)

    def watch(self) -> NoReturn:
        """Waits until a signal, or a server's death, ends the script."""
        while True:
            self._pause_and_check()

    def _pause_and_check(self) -> None:
        time.sleep(0.2)
        for server in self._running:
            if server.process.poll() is not None:
                server.fail(f"ended with status {server.process.returncode}")


@contextmanager
def supervised(logs: Path) -> Iterator[Servers]:
    """Within this block a stop signal raises KeyboardInterrupt, and leaving it stops every server."""

    def ignore_signals() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def interrupt(*_: object) -> NoReturn:
        ignore_signals()
        raise KeyboardInterrupt

    logs.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        for number in STOP_SIGNALS:
            cleanup.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield Servers(logs, cleanup)
        finally:
            ignore_signals()


@contextmanager
def gitea(servers: Servers, scopes: Mapping[str, str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Gives its port, and for each account a token with those scopes. Its queues are as Gitea ships them."""
    program, port = shutil.which("gitea") or sys.exit("error: gitea is not on PATH"), free_port()
    with tempfile.TemporaryDirectory(prefix="reviewfleet-gitea-") as home, servers.nested() as own:
        settings = Path(home, "conf/app.ini")
        settings.parent.mkdir()
        settings.write_text(
            f"[server]\nHTTP_ADDR = {HOST}\nHTTP_PORT = {port}\nROOT_URL = http://{HOST}:{port}/\n"
            "OFFLINE_MODE = true\nDISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n"
            "SQLITE_TIMEOUT = 60000\n[security]\nINSTALL_LOCK = true\n[actions]\nENABLED = false\n[log]\nLEVEL = Warn\n"
            "[cron.update_checker]\nENABLED = false\n[webhook]\nALLOWED_HOST_LIST = loopback\n"
        )
        # Gitea refuses to run as root, and may lie below a folder that only root can enter.
        user = NOBODY if os.geteuid() == 0 else None
        if user:
            program = shutil.copy(program, home)
            for path in (home, settings.parent, settings):
                os.chown(path, user, user)
        env = {"PATH": os.environ["PATH"], "HOME": home, "GITEA_WORK_DIR": home, "GITEA_CUSTOM": home}

        def run(words: str) -> str:
            command = [program, *words.split()]
            done = subprocess.run(command, cwd=home, env=env, user=user, group=user, capture_output=True, text=True)
            return sys.exit(f"error: gitea {words}:\n{done.stdout}{done.stderr}") if done.returncode else done.stdout

        run("migrate")
        tokens = {}
        for name, scope in scopes.items():
            said = run(
                f"admin user create --username {name} --email {name}@example.com --random-password "
                f"--must-change-password=false --access-token --access-token-scopes {scope}"
            )
            tokens[name] = re.findall(r"^Access token.* (\w+)$", said, re.MULTILINE)[0]
        own.start("gitea", [program, "web"], lambda: answers_ok(port, "/api/v1/version"), env, Path(home), user)
        yield port, tokens
