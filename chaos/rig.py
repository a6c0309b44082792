"""The processes under test: five actors, the worker pools and the producers, each behind relays of its own."""

import contextlib
import os
import secrets
import shutil
import struct
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import psutil

from actorq import ActorqError, SyncClient
from actorq.model.status import QueueStats
from actorq.wire import addresses
from chaos.load import SLOTS, Volume
from chaos.plants import PLANTS
from chaos.records import PRODUCERS, Journal
from chaos.tasks import LIMIT
from devkit.postgres import PostgresNode
from devkit.rabbitmq import RabbitNode
from devkit.relay import Relay
from devkit.waiting import run_blocking
from devkit.workspace import Process, Workspace

ACTORS = tuple(actor.name for actor in addresses.ACTORS)
WORKERS = ("worker-a", "worker-b")
# One slot, for the queue whose order is checked.
SOLO = "worker-solo"
# Few slots, for the queue in which one tenant has a backlog.
FAIR = "worker-fair"
POOLS = (*WORKERS, SOLO, FAIR)
# Far below the defaults, so that an outage of a few seconds outlasts them, and a job the grace.
LEASE, HEARTBEAT, GRACE = 4, 3, 3
RECOVERY_TIMEOUT = 200

_HERE = Path(__file__).parent


class Member:
    """A process that can be started again after a fault."""

    def __init__(self, rig: "Rig", name: str, arguments: Sequence[object]) -> None:
        self.name = name
        self.relays = [Relay(node.url) for node in rig.nodes]
        self.process: Process
        self._workspace = rig.workspace
        self._command = [sys.executable, "-m", *map(str, arguments)]
        self._clock = rig.workspace.folder / f"{name}.clock"
        self._clock.write_bytes(bytes(8))
        self._log_start = 0
        self._environment = rig.environment | {
            "ACTORQ_URL": " ".join(f"{relay.url}?heartbeat={HEARTBEAT}&name={name}" for relay in self.relays),
            "CHAOS_MEMBER": name,
            "CHAOS_CLOCK": str(self._clock),
            "CHAOS_PLANTS": ",".join(each for each in rig.plants if name.startswith(PLANTS[each].into)),
        }

    def start(self) -> None:
        self.process = self._workspace.spawn(self.name, self._command, env=self._environment)

    def await_log(self, text: str = " is running") -> None:
        def logged() -> bool:
            with self.process.log.open("rb") as log:
                log.seek(self._log_start)
                return text.encode() in log.read()

        self.process.wait_until(logged, f"log {text!r}", timeout=RECOVERY_TIMEOUT, interval=0.1)

    def kill(self) -> None:
        self._workspace.kill(self.process)
        self._log_start = self.process.log.stat().st_size

    def family(self) -> list[psutil.Process]:
        """The process, then its descendants."""
        parent = psutil.Process(self.process.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def cut(self) -> None:
        for relay in self.relays:
            relay.cut()

    def swallow(self, *, requests: bool, replies: bool) -> None:
        for relay in self.relays:
            relay.swallows, relay.swallows_replies = requests, replies

    def set_skew(self, seconds: float) -> None:
        with self._clock.open("r+b") as clock:
            clock.write(struct.pack("d", seconds))


class Rig:
    """With no `postgres`, the stores are SQLite files."""

    def __init__(
        self, nodes: Sequence[RabbitNode], postgres: PostgresNode | None = None, plants: Sequence[str] = ()
    ) -> None:
        self.nodes, self.postgres, self.plants = nodes, postgres, plants
        self.url = " ".join(node.url for node in nodes)
        self.namespace = f"chaos{secrets.token_hex(3)}"
        self.members: dict[str, Member] = {}
        self.workspace = Workspace("chaos")
        self.stores, self.records = self.workspace.folder / "stores", self.workspace.folder / "records"
        self.records.mkdir()
        self.journal = Journal(self.records)
        self.client = SyncClient(self.url, namespace=self.namespace, timeout=30)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("ACTORQ_")} | {
            "ACTORQ_NAMESPACE": self.namespace,
            "ACTORQ_STORE": postgres.url if postgres else str(self.stores),
            "PYTHONDONTWRITEBYTECODE": "",  # Or each restart would compile everything again.
            "CHAOS_JOURNAL": str(self.records),
            "PYTHONPATH": os.pathsep.join(map(str, [_HERE / "startup", _HERE.parent])),
        }

    @contextlib.contextmanager
    def running(self, volume: Volume, retention: str = "24h") -> Iterator[None]:
        worker = ["actorq", "worker", "chaos.tasks:app", "--lease", LEASE, "--grace", GRACE]
        probing = [sys.executable, "-m", "chaos.probe", self.records, f"{self.namespace}.probe", *self.url.split()]
        probe = self.workspace.spawn("probe", probing, env={"PYTHONPATH": str(_HERE.parent)})
        try:
            self._start(
                {name: ["actorq", "actor", name, "--retention", retention] for name in ACTORS}
                | {name: [*worker, "--queues", "default", "--concurrency", SLOTS] for name in WORKERS}
                | {SOLO: [*worker, "--queues", "solo", "--concurrency", 1]}
                | {FAIR: [*worker, "--queues", "fair", "--concurrency", LIMIT]}
            )
            self._declare_rungs()
            self._start(dict.fromkeys(PRODUCERS, ("chaos.load", msgspec.json.encode(volume).decode())))
            yield
            if not probe.running:
                raise probe.error("exited")
        finally:
            self.client.close_sync()
            self.workspace.kill(probe)
            for member in self.members.values():
                member.kill()
                for relay in member.relays:
                    relay.close()

    def stats(self) -> dict[str, QueueStats]:
        """After a fault, the dispatcher may still be on its way back."""
        give_up_at = time.monotonic() + RECOVERY_TIMEOUT
        while time.monotonic() < give_up_at:
            with contextlib.suppress(ActorqError):
                return self.client.stats()
        return self.client.stats()

    def examine(self, passes: Callable[["Rig"], bool], keep: Path | None = None) -> int:
        """Give an exit status, and close. The records, logs and SQLite stores of a failure are saved."""
        passed = False
        with contextlib.closing(self):
            try:
                passed = passes(self)
            finally:
                if keep or not passed:
                    folder = shutil.copytree(self.workspace.folder, keep or Path(".cache", self.namespace))
                    print(f"The records and logs are in {folder}.")
        return int(not passed)

    def close(self) -> None:
        self.workspace.close()

    def _declare_rungs(self) -> None:
        """As in a namespace that has run before. The first job to use each would wait for its election."""
        transport = self.client.transport()
        for seconds in (1, 2, 4):
            for queue in transport.topology.queues(addresses.rung(seconds)):
                run_blocking(transport.declare(queue))

    def _start(self, commands: Mapping[str, Sequence[object]]) -> None:
        for name, arguments in commands.items():
            self.members[name] = Member(self, name, arguments)
            self.members[name].start()
        for name in commands:
            self.members[name].await_log()
