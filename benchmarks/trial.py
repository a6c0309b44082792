"""One contender's processes for one case, with a folder, a queue and a namespace of their own."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from benchmarks.contenders import Contender
from benchmarks.installs import ROOT
from benchmarks.servers import Servers
from devkit.waiting import wait_until
from devkit.workspace import Process, ProcessError, Workspace

_TIMEOUT = 600  # Seconds. Only a hang takes this long.
_LEDGER_TIMEOUT = 120


Figures = dict[str, float]


@dataclass(frozen=True)
class Entry:
    """What a case is given."""

    contender: Contender
    servers: Servers
    scale: float

    def jobs(self, full: int) -> int:
        return max(10, round(full * self.scale))

    def with_env(self, **env: object) -> "Entry":
        more = {name: str(value) for name, value in env.items()}
        return replace(self, contender=replace(self.contender, env={**self.contender.env, **more}))


def named(case: str, figures: Figures) -> Figures:
    return {f"{case}.{name}": value for name, value in figures.items()}


class Trial:
    def __init__(self, contender: Contender, workspace: Workspace, url: str) -> None:
        self.contender = contender
        self.processes: dict[str, Process] = {}
        self.folder = workspace.folder
        self._workspace = workspace
        name = f"bench{secrets.token_hex(4)}"
        # A setting in the user's shell must not move actorq off its defaults.
        self._env = {key: value for key, value in os.environ.items() if not key.startswith("ACTORQ_")}
        self._env |= {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
            "BENCH_FOLDER": str(workspace.folder),
            "BENCH_URL": url,
            "BENCH_QUEUE": name,
            "ACTORQ_URL": url,
            "ACTORQ_NAMESPACE": name,
            "ACTORQ_STORE": str(workspace.folder / "store"),
            **contender.env,
        }

    def start_actors(self) -> None:
        for actor in self.contender.actors:
            self._spawn(actor, ["-m", "actorq", "actor", actor])
        self.wait_for_ledger("done", 0)  # An answer shows that the dispatcher is up.

    def produce(self, mode: str, count: int) -> dict[str, Any]:
        """Run a producer to its end. Most modes send one warm-up job before the `count` that they time."""
        return self.wait_for_producer(self.start_producer(mode, count))

    def start_producer(self, mode: str, count: int, role: str = "producer") -> str:
        self._spawn(role, [*self.contender.producer, mode, str(count)], BENCH_ROLE=role)
        return role

    def wait_for_warm_up(self) -> None:
        def started() -> bool:
            for process in self.processes.values():
                if process.popen.poll():
                    raise process.error(f"exited with status {process.popen.returncode}")
            return (self.folder / "started").exists()

        self._wait(self.processes["worker"], started)

    def wait_for_producer(self, role: str) -> dict[str, Any]:
        producer = self.processes[role]
        self._wait(producer, lambda: not producer.running)
        if producer.popen.returncode:
            raise producer.error(f"exited with status {producer.popen.returncode}")
        return self._figures(role)

    def start_worker(self, expected: int) -> None:
        self._spawn("worker", self.contender.worker, BENCH_EXPECTED=str(expected))

    def wait_for_worker(self) -> dict[str, Any]:
        self._wait(self.processes["worker"], (self.folder / "worker.json").exists)
        return self._figures("worker")

    def wait_for_ledger(self, state: str, count: int) -> float:
        """Return the time at which `actorq stat` first gave exactly `count` jobs in `state`."""
        answer = ""

        def agrees() -> bool:
            nonlocal answer
            self.check_processes()
            command = [self.contender.program(), "-m", "actorq", "stat", "--json"]
            stat = subprocess.run(command, env=self._env, capture_output=True, text=True, check=False)
            answer = (stat.stdout + stat.stderr).strip()
            if stat.returncode:
                return False
            return bool(sum(queue[state] for queue in json.loads(stat.stdout).values()) == count)

        if self.contender.actors and not wait_until(agrees, timeout=_LEDGER_TIMEOUT, interval=0.1):
            raise ProcessError(f"The ledger never showed {count} jobs {state}. Its last answer: {answer}")
        return time.time()

    def stop(self) -> None:
        for process in reversed(self.processes.values()):
            self._workspace.stop(process, grace=5 if self.contender.actors else 0)

    def _spawn(self, role: str, arguments: list[str], **env: str) -> Process:
        process = self._workspace.spawn(role, [self.contender.program(), *arguments], env=self._env | env)
        self.processes[role] = process
        return process

    def _wait(self, process: Process, finished: Callable[[], bool]) -> None:
        def check() -> bool:
            self.check_processes()
            return finished()

        process.wait_until(check, "finish", timeout=_TIMEOUT)

    def check_processes(self) -> None:
        # A figure taken while an actor was down would flatter actorq.
        for role, process in self.processes.items():
            if not role.startswith("producer") and not process.running:
                raise process.error(f"exited with status {process.popen.returncode}")

    def _figures(self, role: str) -> dict[str, Any]:
        return dict(json.loads((self.folder / f"{role}.json").read_text()))


@contextmanager
def open_trial(contender: Contender, servers: Servers) -> Iterator[Trial]:
    with contender.server(servers) as url, Workspace("bench") as workspace:
        trial = Trial(contender, workspace, url)
        try:
            trial.start_actors()
            yield trial
        finally:
            trial.stop()
