"""A throwaway PostgreSQL on a free loopback port."""

import os
import pwd
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from devkit.ports import LOOPBACK, free_port
from devkit.programs import install
from devkit.server import Server
from devkit.waiting import wait_until
from devkit.workspace import Process

_BECOME = """
import os, sys
os.setgroups([]); os.setgid(int(sys.argv[2])); os.setuid(int(sys.argv[1])); os.execv(sys.argv[3], sys.argv[3:])
"""

# Shared memory in files of the data folder goes with that folder, even after a kill.
_DEFAULTS = {"listen_addresses": LOOPBACK, "unix_socket_directories": "", "dynamic_shared_memory_type": "mmap"}


class PostgresNode(Server):
    """`config` holds postgresql.conf settings."""

    kind = "postgres"

    def __init__(self, version: str = "17", *, config: Mapping[str, str] | None = None) -> None:
        self.version = version
        self.port = free_port()
        self.url = self.url_of("postgres")
        self._config = {**_DEFAULTS, "port": str(self.port), **(config or {})}
        self._as_user: list[str] = []

    def __exit__(self, *_: object) -> None:
        try:
            self._shut_down(signal.SIGQUIT)
        finally:
            self._workspace.close()

    def url_of(self, database: str) -> str:
        return f"postgresql://postgres@{LOOPBACK}:{self.port}/{database}"

    def program(self, name: str) -> str:
        """The path of one of PostgreSQL's programs, such as pg_dump."""
        return str(self._prefix / "bin" / name)

    def _launch(self) -> None:
        self._server = self._spawn("postgres", *(f"--{key}={value}" for key, value in self._config.items()))
        self._server.wait_until(self._answers, "accept connections")

    def kill(self) -> None:
        if not (self._server and self._server.running):
            return
        # Each backend has a session of its own, and one that lingered would block the next start.
        server = psutil.Process(self._server.popen.pid)
        server.suspend()
        backends = server.children()
        _signal(backends, signal.SIGKILL)
        self._workspace.kill(self._server)
        wait_until(lambda: not any(map(_alive, backends)), timeout=30, interval=0.01)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Suspend every process of the server. Its connections stay open, and nothing answers on them."""
        assert self._server
        server = psutil.Process(self._server.popen.pid)
        server.suspend()
        backends = server.children()
        try:
            _signal(backends, signal.SIGSTOP)
            yield
        finally:
            _signal([*backends, server], signal.SIGCONT)

    def stop(self) -> None:
        """Shut the server down in good order, without waiting for its clients to leave."""
        self._shut_down(signal.SIGINT)

    def _shut_down(self, how: signal.Signals) -> None:
        if self._server:
            self._server.popen.send_signal(how)
            with suppress(subprocess.TimeoutExpired):
                self._server.popen.wait(30)
            self._workspace.kill(self._server)

    def _hand_over(self, user: pwd.struct_passwd) -> None:
        """PostgreSQL refuses to run as root."""
        os.chown(self._workspace.folder, user.pw_uid, user.pw_gid)
        self._as_user = [sys.executable, "-ISc", _BECOME, str(user.pw_uid), str(user.pw_gid)]

    def install(self) -> None:
        self._prefix = _install(f"postgresql {self.version}.*")

    def _prepare(self) -> None:
        self.install()
        if os.geteuid() == 0:
            self._hand_over(pwd.getpwnam("nobody"))
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = self._spawn("initdb", *options)
        initdb.wait_until(lambda: initdb.popen.poll() == 0, "create its data folder")
        self._workspace.kill(initdb)

    def _spawn(self, program: str, *options: str) -> Process:
        command = [*self._as_user, self.program(program), "-D", "data", *options]
        return self._workspace.spawn(program, command, env={"PATH": os.defpath, "TZ": "UTC"})

    def _answers(self) -> bool:
        probe = [self.program("pg_isready"), "--quiet", "--dbname", self.url]
        return subprocess.run(probe, check=False).returncode == 0


def _install(spec: str) -> Path:
    # Root's home is closed to the user that the server runs as, and an install cannot be moved.
    with patch.dict(os.environ, {"XDG_CACHE_HOME": "/var/cache"} if os.geteuid() == 0 else {}):
        return install(spec)


def _signal(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def postgres(config: Mapping[str, str] | None = None) -> Iterator[str]:
    """Give the URL of a PostgreSQL that lasts as long as the `with` block."""
    with PostgresNode(config=config) as node:
        yield node.url
