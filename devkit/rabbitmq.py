"""A throwaway RabbitMQ: a container where a Docker engine answers, otherwise a private node."""

import json
import os
import secrets
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import aio_pika

from devkit.hosts import LOCALHOST, Host
from devkit.ports import LOOPBACK, free_port, is_listening
from devkit.programs import install
from devkit.server import Server
from devkit.waiting import run_blocking, wait_until
from devkit.workspace import ProcessError, Workspace


@dataclass(frozen=True)
class TlsFiles:
    """PEM files: the authority's certificate, and the server's certificate and key."""

    ca: Path
    cert: Path
    key: Path


@dataclass(frozen=True)
class _Realm:
    """Nodes can find each other only through the same epmd, so names in two realms cannot clash."""

    epmd_port: int = field(default_factory=free_port)
    cookie: str = field(default_factory=lambda: secrets.token_hex(16))


class RabbitNode(Server):
    """A node that shares nothing with any other on the machine.

    It runs on loopback, or on `host`. `config` holds rabbitmq.conf settings.
    `version` defaults to $ACTORQ_TEST_RABBITMQ, or else 4.2.
    """

    kind = "rabbitmq"

    def __init__(
        self,
        version: str | None = None,
        *,
        config: Mapping[str, str] | None = None,
        tls: TlsFiles | None = None,
        host: Host = LOCALHOST,
    ) -> None:
        self.host = host
        self.version = version or _default_version()
        self.port = free_port()
        self.url = f"amqp://guest:guest@{host.address}:{self.port}/"
        self._config = dict(config or {})
        self._tls = tls
        self._tls_port = free_port()
        self.name = "rabbit@localhost"
        self._realm = _Realm()
        self._distribution_port = free_port()

    @property
    def tls_url(self) -> str:
        """The server's certificate must name 127.0.0.1."""
        if self._tls is None:
            raise ValueError("This node has no TLS listener. Pass tls=TlsFiles(...).")
        return f"amqps://guest:guest@{LOOPBACK}:{self._tls_port}/"

    @property
    def pid(self) -> int:
        assert self._server
        return self._server.popen.pid

    @property
    def data(self) -> Path:
        return self._workspace.folder / "data"

    def _launch(self) -> None:
        command = [*self.host.enter, self._script("rabbitmq-server"), "-noinput"]
        self._server = self._workspace.spawn("rabbitmq", command, env=self._environment())
        ports = [self.port, self._tls_port] if self._tls else [self.port]
        self._server.wait_until(lambda: all(is_listening(port, self.host.address) for port in ports), "listen")
        self._server.wait_until(lambda: _can_log_in(self.url), "accept a login")

    def ctl(self, *args: str) -> str:
        """Run rabbitmqctl on this node and return what it prints."""
        done = subprocess.run(
            [*self.host.enter, self._script("rabbitmqctl"), "--quiet", *args],
            cwd=self._workspace.folder,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        if done.returncode:
            raise ProcessError(f"rabbitmqctl {' '.join(args)} failed:\n{done.stderr or done.stdout}")
        return done.stdout

    def install(self) -> None:
        self._prefix = install(f"rabbitmq-server {self.version}.*")

    def _prepare(self) -> None:
        self.install()
        self._write_files()
        self._start_epmd()

    def _start_epmd(self) -> None:
        # Left to itself, Erlang starts epmd as a daemon, which would outlive the node.
        epmd = self._workspace.spawn("epmd", [*self.host.enter, self._prefix / "bin/epmd"], env=self._environment())
        epmd.wait_until(lambda: is_listening(self._realm.epmd_port, self.host.address), "listen")

    def _script(self, name: str) -> str:
        return str(self._prefix / "lib/rabbitmq/sbin" / name)

    def _write_files(self) -> None:
        settings = {"listeners.tcp.1": f"{self.host.address}:{self.port}", "loopback_users": "none"}
        if self._tls:
            settings |= {
                "listeners.ssl.1": f"{LOOPBACK}:{self._tls_port}",
                "ssl_options.cacertfile": str(self._tls.ca.absolute()),
                "ssl_options.certfile": str(self._tls.cert.absolute()),
                "ssl_options.keyfile": str(self._tls.key.absolute()),
                "ssl_options.verify": "verify_none",  # Clients log in by password, with no certificate.
            }
        folder = self._workspace.folder
        lines = (f"{key} = {value}\n" for key, value in (settings | self._config).items())
        (folder / "rabbitmq.conf").write_text("".join(lines))
        (folder / "enabled_plugins").write_text("[].\n")
        cookie = folder / ".erlang.cookie"
        cookie.write_text(self._realm.cookie)
        cookie.chmod(0o400)

    def _environment(self) -> dict[str, str]:
        # Nothing is inherited but PATH, so the settings of a RabbitMQ installed here cannot leak in.
        folder, address = self._workspace.folder, self.host.address
        return {
            "PATH": f"{self._prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "HOME": str(folder),  # Where Erlang looks for its cookie.
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": address,
            "ERL_EPMD_PORT": str(self._realm.epmd_port),
            # These reach rabbitmqctl too, which is an Erlang node of its own.
            "ERL_AFLAGS": f"-start_epmd false -kernel inet_dist_use_interface {{{address.replace('.', ',')}}}",
            "RABBITMQ_CTL_DIST_PORT_MIN": "0",
            "RABBITMQ_CTL_DIST_PORT_MAX": "0",
            "RABBITMQ_NODENAME": self.name,
            "RABBITMQ_USE_LONGNAME": str(address != LOOPBACK).lower(),
            "RABBITMQ_DIST_PORT": str(self._distribution_port),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.data),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
            # The start script then becomes the server instead of its parent, so signals reach it.
            "RABBITMQ_ALLOW_INPUT": "true",
            # Spinning or pinned schedulers starve the clients that share a small machine with the node.
            "RABBITMQ_SCHEDULER_BUSY_WAIT_THRESHOLD": "none",
            "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
        }


class RabbitCluster:
    """Three nodes, on loopback or on `hosts`. `with` starts them and removes them. `url` is for ACTORQ_URL."""

    def __init__(
        self,
        version: str | None = None,
        *,
        config: Mapping[str, str] | None = None,
        tls: TlsFiles | None = None,
        hosts: Sequence[Host] = (LOCALHOST,) * 3,
    ) -> None:
        names, realm = [f"rabbit{number}@{host.name}" for number, host in enumerate(hosts, 1)], _Realm()
        config = dict(config or {})
        config |= {f"cluster_formation.classic_config.nodes.{index}": name for index, name in enumerate(names, 1)}
        config["cluster_formation.peer_discovery_backend"] = "classic_config"
        self.nodes = [RabbitNode(version, config=config, tls=tls, host=host) for host in hosts]
        for node, name in zip(self.nodes, names, strict=True):
            node.name, node._realm = name, realm
        self.url = " ".join(node.url for node in self.nodes)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for node in self.nodes:
                node._workspace = stack.enter_context(Workspace(node.kind))
                node.install()
                node._write_files()
            for node in {node.host: node for node in self.nodes}.values():
                node._start_epmd()
            with ThreadPoolExecutor() as pool:
                list(pool.map(RabbitNode.start, self.nodes))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def replicas(self) -> dict[str, tuple[RabbitNode, int]]:
        """Each quorum queue's leader, and how many nodes hold it."""
        listed = json.loads(self.nodes[0].ctl("list_queues", "name", "leader", "members", "--formatter", "json"))
        nodes = {node.name: node for node in self.nodes}
        return {row["name"]: (nodes[row["leader"]], len(row["members"])) for row in listed if row["leader"]}


@contextmanager
def rabbitmq(version: str | None = None) -> Iterator[str]:
    """Give the URL of a RabbitMQ that lasts as long as the `with` block."""
    version = version or _default_version()
    if not _docker_answers():
        with RabbitNode(version) as node:
            yield node.url
        return

    from testcontainers.core.container import DockerContainer

    with DockerContainer(f"rabbitmq:{version}").with_exposed_ports(5672) as container:
        url = f"amqp://guest:guest@{container.get_container_host_ip()}:{container.get_exposed_port(5672)}/"
        if not wait_until(lambda: _can_log_in(url), timeout=90, interval=1):
            raise ProcessError(f"The rabbitmq:{version} container did not accept a login within 90 s.")
        yield url


def _default_version() -> str:
    return os.environ.get("ACTORQ_TEST_RABBITMQ") or "4.2"


def _docker_answers() -> bool:
    try:
        import docker  # type: ignore[import-untyped]

        with closing(docker.from_env(timeout=5)) as client:
            return bool(client.ping())
    except Exception:  # No library, no socket or no permission: a private node serves in each case.
        return False


def _can_log_in(url: str) -> bool:
    async def log_in() -> None:
        connection = await aio_pika.connect(url, timeout=5)
        await connection.close()

    try:
        run_blocking(log_in())
    except (OSError, aio_pika.AMQPException):
        return False
    return True
