"""Runs an app's jobs inside a test, with no server and no waiting."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any, Self

from actorq.client.client import BaseClient
from actorq.client.sync import blocking
from actorq.model.errors import ConfigError, RemoteError, suggest
from actorq.model.status import JobStatus
from actorq.model.times import Duration, seconds
from actorq.sdk.app import App
from actorq.sdk.hooks import test_thread
from actorq.sdk.task import Task
from actorq.testing.caller import CallerThread
from actorq.testing.world import World
from actorq.wire.messages import Verdict
from actorq.worker.attempt import Runner
from actorq.worker.compiled_task import CompiledTask
from actorq.worker.local_job import LocalJob


class Harness:
    """Inside `with` or `async with`, the app talks to the real actors on an in-memory broker.

    Jobs run only in `drain`, and time passes only in `advance`. While `twice` is true, each job that
    succeeds is delivered again, as it is when a worker dies before it can report.
    """

    def __init__(self, app: App, *, twice: bool = False) -> None:
        if not isinstance(app, App):
            raise ConfigError(f"A harness takes an App, not {type(app).__name__}.")
        self.app = app
        self.twice = twice
        self._world: World | None = None
        self._stack = contextlib.ExitStack()
        self._draining = threading.Lock()

    def __enter__(self) -> Self:
        if self._world is not None:
            raise RuntimeError("This harness is open already.")
        self.app.prepare()
        with contextlib.ExitStack() as stack:
            world = stack.enter_context(contextlib.closing(World(self.app)))
            world.portal.start(world.start()).result()
            self._world, self._stack = world, stack.pop_all()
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

    def attach(self, client: BaseClient) -> None:
        """Until the harness closes, let a `Client` or a `SyncClient` talk to it as the app does."""
        self._stack.enter_context(client.using(self.world.transport, self.world.note_order))

    async def enqueued(self, task: Task[..., Any, Any] | str | None = None) -> list[JobStatus]:
        """The jobs that have not ended, in the order of their enqueue: all, or those of one task."""
        jobs = await self.world.portal.call(self.world.live_jobs())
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
        move = self.world.jump if jump else self.world.advance
        await self.world.portal.call(move(seconds("duration", duration)))

    enqueued_sync = blocking(enqueued)
    advance_sync = blocking(advance)

    async def drain(self, *, raise_errors: bool = False, limit: int | None = None) -> int:
        """Run jobs, one at a time, until none is ready or `limit` attempts have run. Returns how many did."""
        return await self._drain(raise_errors, limit, None)

    def drain_sync(self, *, raise_errors: bool = True, limit: int | None = None) -> int:
        """As `drain`, but in the caller's thread, and so inside its database transaction."""
        if asyncio._get_running_loop() is not None:
            raise RuntimeError("drain_sync() cannot run inside an event loop. Use `await harness.drain()`.")
        caller = CallerThread()
        return caller.run(self._drain(raise_errors, limit, caller))

    async def _drain(self, raise_errors: bool, limit: int | None, threads: Executor | None) -> int:
        async with self.working(threads) as runner:
            attempts, error = await self.work(runner, raise_errors, limit)
        if error is not None:  # Only now, since a lifespan never sees a job's error.
            raise error
        return attempts

    @contextlib.asynccontextmanager
    async def working(self, threads: Executor | None = None) -> AsyncIterator[Runner]:
        """The life of one worker process."""
        world = self.world
        async with contextlib.AsyncExitStack() as stack:
            if not self._draining.acquire(blocking=False):
                raise RuntimeError("The harness is draining already. That drain also runs what is enqueued now.")
            stack.callback(self._draining.release)
            stack.callback(test_thread.reset, test_thread.set(threads))
            state = await stack.enter_async_context(self.app.running())
            runner = Runner(self.app, world.judge, state, world.broker.now, threads)
            stack.callback(runner.threads.shutdown)
            stack.push_async_callback(lambda: world.portal.call(world.end_work()))
            await asyncio.shield(world.portal.call(world.begin_work(runner)))
            yield runner

    async def work(self, runner: Runner, until_error: bool, limit: int | None) -> tuple[int, BaseException | None]:
        """How many attempts ran, and the error that stopped the work, if one did."""
        world, attempts = self.world, 0
        while attempts < (math.inf if limit is None else limit):
            if (taken := await world.portal.call(world.next_job())) is None:
                break
            local, refusal = taken
            verdict = await self._deliver(runner, local, refusal)
            attempts += refusal is None
            if self.twice and verdict.outcome == "done":
                verdict = await self._deliver(runner, local, None)
                attempts += 1
            await world.portal.call(world.end_job(verdict))
            error, local.error, local.arguments = local.error, None, None
            if isinstance(error, KeyboardInterrupt):
                return attempts, error
            if until_error and verdict.outcome in ("retry", "buried", "unknown"):
                return attempts, error or RemoteError(f"Job {local.id} ({local.task}) cannot run: {verdict.reason}.")
        return attempts, None

    async def _deliver(self, runner: Runner, local: LocalJob, refusal: Verdict | None) -> Verdict:
        if local.compiled is None:
            assert refusal is not None
            return refusal
        verdict = refusal or await self._attempt(runner, local, local.compiled)
        await runner.call_back(local, local.compiled, verdict)
        return verdict

    async def _attempt(self, runner: Runner, local: LocalJob, compiled: CompiledTask) -> Verdict:
        loop = asyncio.get_running_loop()

        def stop(_: LocalJob) -> None:
            loop.call_soon_threadsafe(attempt.cancel)

        async def run() -> Verdict:
            if not compiled.on_loop:
                return await runner.in_thread(partial(runner.run_blocking, local, compiled))
            local.stop = stop
            if local.interruption:
                return runner.interrupted(local, compiled)
            return await runner.run_async(local, compiled)

        with self._timed(local, runner.time_allowed(local, compiled, runner.now())):
            attempt = asyncio.create_task(run())
            try:
                return await asyncio.shield(attempt)
            except asyncio.CancelledError:
                local.interrupt("shutdown", time.monotonic())
                await asyncio.wait([attempt])
                raise
            finally:
                local.stop = None

    @contextlib.contextmanager
    def _timed(self, local: LocalJob, allowed: float | None) -> Iterator[None]:
        """A task's own code lives on the real clock, so either clock can time it out."""
        with contextlib.ExitStack() as stack:
            if allowed is not None:
                expire = partial(local.interrupt, "timeout", time.monotonic() + allowed)
                timer = threading.Timer(allowed, expire)
                timer.start()
                stack.callback(timer.join)
                stack.callback(timer.cancel)
                stack.enter_context(self.world.alarm(allowed, expire))
            yield
