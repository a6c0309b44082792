"""Runs an app's jobs inside a test, with no server and no waiting."""

import asyncio
import contextlib
import math
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from datetime import datetime
from typing import Any, Self, Unpack

from actorq.client.client import BaseClient
from actorq.client.portal import new_event_loop
from actorq.client.running import running
from actorq.client.sync import blocking
from actorq.model.errors import ConfigError, suggest
from actorq.model.options import CallOptions
from actorq.model.status import JobStatus
from actorq.model.times import Duration, as_datetime, seconds
from actorq.model.values.encryption import new_key, temporary_key
from actorq.sdk.app import App
from actorq.sdk.attempt_state import AttemptState
from actorq.sdk.current import Attempt
from actorq.sdk.task import Task
from actorq.telemetry.logs import stamp_records
from actorq.testing.clock import HarnessClock
from actorq.testing.drain import Drain
from actorq.testing.transport import HarnessTransport
from actorq.testing.worker import HarnessWorker
from actorq.testing.world import World
from actorq.wire.messages import Turn
from actorq.worker.run.one_thread import OneThread

# One for all harnesses, since a schedule's arguments are encrypted once in a process.
_KEY = new_key()


class Harness:
    """Inside `with` or `async with`, the app talks to the real actors' and worker's logic, all in memory.

    Jobs run only in `drain`, and time passes only in `advance`. While `twice` is true, each job that
    succeeds is delivered again, as it is when a worker dies before it can report.

    For durable functions: with `skip_sleeps`, a drain that has nothing else to do moves the clock to the end of the
    next sleep. While `restart_steps` is true, a function starts again from the top after every step.
    """

    _new_clock = HarnessClock

    def __init__(self, app: App, *, twice: bool = False, skip_sleeps: bool = True, restart_steps: bool = False) -> None:
        if not isinstance(app, App):
            raise ConfigError(f"A harness takes an App, not {type(app).__name__}.")
        self.app = app
        self.twice = twice
        self.skip_sleeps = skip_sleeps
        self.restart_steps = restart_steps
        self._world: World | None = None
        self._worker: HarnessWorker
        self._stack = contextlib.ExitStack()
        self._draining = threading.Lock()

    def __enter__(self) -> Self:
        if self._world is not None:
            raise RuntimeError("This harness is open already.")
        self.app.prepare()
        stamp_records(running)
        self._stack.enter_context(temporary_key(_KEY))
        self._worker = HarnessWorker(world := World(self._new_clock()), self.app)
        self._worker.announce()
        self._world = world
        self.attach(self.app)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self._world = None

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    @property
    def world(self) -> World:
        if self._world is None:
            raise RuntimeError("A harness works only inside `with Harness(app) as harness:`.")
        return self._world

    @property
    def now(self) -> datetime:
        """The harness's clock. It stands still, but follows a patched `time.time()`, plus all of `advance`."""
        return as_datetime(self.world.clock.now())

    def attach(self, client: BaseClient) -> None:
        """Until the harness closes, let a `Client` or a `SyncClient` talk to it as the app does."""
        self._stack.enter_context(client.using(HarnessTransport(self.world, self._worker), self.world.note_order))

    @contextlib.contextmanager
    def as_job(self, *, attempt: int = 1, state: Any = None, **options: Unpack[CallOptions]) -> Iterator[Attempt]:
        """Let a direct call of a task use `current()`. The options are those of `task.options(...)`."""
        now = self.world.clock.now()
        job = self.app.make_job(self.app.bind("direct_call", **options))
        with self.world.lock:
            turn = Turn(b"", attempt=attempt, stamps=dict.fromkeys(job.tags, self.world.next_stamp()) or None)
        made_up = AttemptState(job, turn, job.queue or "default", self._worker, -1, now, None, may_save_steps=False)
        token, state_before, self._worker.state = running.set(made_up), self._worker.state, state
        try:
            yield Attempt(made_up)
        finally:
            self._worker.state = state_before
            running.reset(token)

    async def enqueued(self, task: Task[..., Any, Any] | str | None = None) -> list[JobStatus]:
        """The jobs that have not ended, in the order of their enqueue: all, or those of one task."""
        with self.world.lock:
            self._worker.catch_up()
            jobs = self.world.live_jobs()
        if task is None:
            return jobs
        name, known = task if isinstance(task, str) else task.name, self.app.definitions
        chosen = [job for job in jobs if job.task == name or known.get(job.task, job) is known.get(name)]
        if not chosen and name not in known:  # Or a misspelt name would prove that nothing was enqueued.
            raise ConfigError(f"The app has no task {name!r}. {suggest(name, known)}".strip())
        return chosen

    async def advance(self, duration: Duration, *, jump: bool = False) -> None:
        """Move the clock. Jobs that become due are then ready for `drain`.

        With `jump` the time passes at once, as in an outage, so that a schedule's many ticks cost nothing.
        """
        with self.world.lock:
            self._worker.catch_up()
            self.world.advance(seconds("duration", duration), jump=jump)

    enqueued_sync = blocking(enqueued)
    advance_sync = blocking(advance)

    async def drain(self, *, raise_errors: bool = False, limit: int | None = None) -> int:
        """Run jobs, one at a time, until none is ready or `limit` attempts have run. Returns how many did."""
        return await self._drain(raise_errors, limit, None)

    def drain_sync(self, *, raise_errors: bool = True, limit: int | None = None) -> int:
        """As `drain`, but in the caller's thread, and so inside its database transaction."""
        if asyncio._get_running_loop() is not None:
            raise RuntimeError("drain_sync() cannot run inside an event loop. Use `await harness.drain()`.")
        this_thread = OneThread(new_event_loop())
        return this_thread.run(self._drain(raise_errors, limit, this_thread))

    async def _drain(self, raise_errors: bool, limit: int | None, only_thread: Executor | None) -> int:
        _ = self.world
        if not self._draining.acquire(blocking=False):
            raise RuntimeError("The harness is draining already. That drain also runs what is enqueued now.")
        try:
            most = math.inf if limit is None else limit
            drain = Drain(self._worker, most, raise_errors=raise_errors, twice=self.twice, skip_sleeps=self.skip_sleeps)
            self._worker.restarts_steps = self.restart_steps
            async with self._worker.working(only_thread):
                await drain.run()
        finally:
            self._draining.release()
        if drain.error is not None:  # Only now, since a lifespan never sees a job's error.
            raise drain.error
        return drain.attempts
