"""A throwaway PgBouncer in front of a PostgreSQL, on a free loopback port."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from devkit.ports import LOOPBACK, free_port, is_listening
from devkit.programs import debian_program
from devkit.server import Server


class PgBouncer(Server):
    """In transaction mode, unless `config`, which holds pgbouncer.ini settings, says otherwise."""

    kind = "pgbouncer"

    def __init__(self, postgres_url: str, config: Mapping[str, str] | None = None) -> None:
        self._target = urlsplit(postgres_url)
        self._port = port = free_port()
        self.url = f"postgresql://{self._target.username}@{LOOPBACK}:{port}{self._target.path}"
        self._config = {
            "listen_addr": LOOPBACK,
            "listen_port": str(port),
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            **({"user": "nobody"} if os.geteuid() == 0 else {}),  # It refuses to run as root.
            **(config or {}),
        }

    def _prepare(self) -> None:
        self._program = debian_program(["pgbouncer"], "pgbouncer")
        target = self._target
        database = f"{target.path[1:]} = host={target.hostname} port={target.port} user={target.username}"
        settings = (f"{name} = {value}" for name, value in self._config.items())
        (self._workspace.folder / "pgbouncer.ini").write_text(
            "\n".join(["[databases]", database, "[pgbouncer]", *settings, ""])
        )

    def _launch(self) -> None:
        self._server = self._workspace.spawn("pgbouncer", [self._program, "pgbouncer.ini"])
        self._server.wait_until(lambda: is_listening(self._port), "accept connections")
