"""actorq's real processes, in a namespace that no other test shares."""

import contextlib
import os
import secrets
import subprocess
import sys
from pathlib import Path

from actorq import SyncClient
from actorq.link.topology import Topology
from actorq.model.settings import Settings
from actorq.wire.addresses import ACTORS
from devkit.namespaces import remove_namespace
from devkit.waiting import run_blocking, wait_until
from devkit.workspace import Workspace
from tests.support.journal import Journal
from tests.support.stores import chosen_url

ROOT = Path(__file__).parents[2]
ACTORQ = [sys.executable, "-m", "actorq"]


class Fleet:
    def __init__(self, url):
        self.url = url
        self.namespace = f"t{secrets.token_hex(6)}"
        self.topology = Topology(self.namespace)
        self.workspace = Workspace("test")
        self.folder = self.workspace.folder
        self.journal = Journal(self.folder / "journal")
        self.client = SyncClient(url, namespace=self.namespace, timeout=30)
        self.queues = {"default"}
        self.environment = os.environ | {
            "ACTORQ_URL": url,
            "ACTORQ_NAMESPACE": self.namespace,
            "ACTORQ_STORE": chosen_url() or str(self.folder / "store"),
            "JOURNAL": str(self.journal.path),
            "PYTHONPATH": str(ROOT),
        }
        self._apps = []
        self._started = []

    def use(self, app):
        """Point an app at this fleet, so that the test can enqueue its tasks."""
        app.close_sync()
        app.settings = Settings(self.url, self.namespace)
        self._apps.append(app)
        self.queues.update(app.queues)
        return app

    def start(self, *arguments, env=None):
        name = f"{arguments[0]}-{len(self._started)}"
        process = self.workspace.spawn(name, [*ACTORQ, *map(str, arguments)], env=self.environment | (env or {}))
        self._started.append(process)
        return process

    def actors(self, *names, env=None):
        """Start the named actors, or all, in one process, and wait until they lead."""
        process = self.start("actor", *(names or ["all"]), env=env)
        for name in names or [actor.name for actor in ACTORS]:
            self.await_log(process, f"The {name} actor is running")
        return process

    def worker(self, app, *options, env=None):
        """Start a worker pool for `app`, which is MODULE:NAME, and wait until it has loaded that."""
        process = self.start("worker", app, *options, env=env)
        self.await_log(process, "The worker is running")
        return process

    def await_log(self, process, text):
        process.wait_until(lambda: text in process.log.read_text(), f"log {text!r}", interval=0.02)

    def kill(self, process):
        """SIGKILL the process and its group."""
        self.workspace.kill(process)

    def cli(self, *arguments, stdin=None, env=None):
        source = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
        command = [*ACTORQ, *map(str, arguments)]
        environment = self.environment | (env or {})
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=90, **source
        )

    def started(self, call, event="start"):
        """Enqueue the call, and give its job once that has noted `event` in the journal."""
        job = call.enqueue_sync()
        self.journal.wait_for(event, id=job.id)
        return job

    def await_state(self, job, state, timeout=60):
        """Give the job's status once it is in `state`."""
        handle, seen = self.client.job(getattr(job, "id", job)), []
        reached = wait_until(lambda: seen.append(handle.status()) or seen[-1].state == state, timeout=timeout)
        assert reached, f"not {state} after {timeout} s: {seen[-1]}"
        return seen[-1]

    def await_counts(self, queue="default", timeout=60, **counts):
        """Give the queue's stats once they have these counts."""
        seen = []

        def reached():
            seen.append(self.client.stats().get(queue))
            return all(getattr(seen[-1], state, None) == count for state, count in counts.items())

        assert wait_until(reached, timeout=timeout, interval=0.1), f"not {counts} after {timeout} s: {seen[-1]}"
        return seen[-1]

    def close(self):
        for client in (self.client, *self._apps):
            client.close_sync()
        for process in self._started:  # pytest shows this if the test failed.
            print(f"--- {process.name}\n{process.log.read_text(errors='replace')[-3000:]}")
        self.workspace.close()
        # Thousands of idle quorum queues would slow later tests. This one may have stopped its own broker.
        with contextlib.suppress(OSError):
            run_blocking(remove_namespace(self.url.split()[-1], self.namespace, self.queues))
