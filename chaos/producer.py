"""Enqueues, cancels and asks, and writes down what came of each call."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any

from actorq import ActorqError, EnqueueError, Job, chain
from chaos.records import BLOCKING_WEB, Answer, Cancel, Enqueue, JobSpec, Journal, Result
from chaos.tasks import TASKS, app
from chaos.values import is_intact, order_for

RETRY_PAUSE = 0.5
RESULT_TIMEOUT = 10.0


class Producer:
    def __init__(self, name: str, journal: Journal, first_key: int) -> None:
        self.name = name
        self.next_key = first_key
        self.recent: deque[tuple[int, str]] = deque(maxlen=40)
        self._journal = journal

    def spec(self, task: str, count: int = 1, **traits: Any) -> JobSpec:
        self.next_key += count
        return JobSpec(task, self.next_key - count, count, **traits)

    async def one(self, spec: JobSpec) -> Job[Any] | None:
        (call,) = _calls([spec])
        enqueue = partial(asyncio.to_thread, call.enqueue_sync) if self.name == BLOCKING_WEB else call.enqueue
        job: Job[Any] | None = await self._enqueue([spec], enqueue)
        if job is not None and job.duplicate is None:  # Only the ledger can say which job does the work.
            while not await self.ask(spec.first, job.id):
                await asyncio.sleep(RETRY_PAUSE)
        elif job is not None and not job.duplicate:
            self.recent.append((spec.first, job.id))
        return job

    async def call(self, spec: JobSpec) -> None:
        """Enqueue a job, and wait for its result."""
        if job := await self.one(spec):
            with contextlib.suppress(ActorqError):
                value = await job.result(RESULT_TIMEOUT)
                self._journal.write(Result(spec.first, is_intact(value, spec.first, spec.size)))

    async def many(self, *specs: JobSpec) -> None:
        await self._enqueue(specs, lambda: app.enqueue_many(_calls(specs)))

    async def many_until_confirmed(self, *specs: JobSpec) -> None:
        await self._repeat_until_confirmed(specs, lambda: app.enqueue_many(_calls(specs, own_ids=True)))

    async def one_until_confirmed(self, spec: JobSpec) -> Job[Any]:
        await self.many_until_confirmed(spec)
        return app.job(f"job-{spec.first}")

    async def batch(self, *members: JobSpec) -> None:
        callback = self.spec("callback", follows=sum(spec.count for spec in members))
        (call,), name = _calls([callback]), f"batch-{callback.first}"
        await self._repeat_until_confirmed(
            [*members, callback], lambda: app.batch(_calls(members), on_complete=call, id=name)
        )

    async def chain(self, *steps: JobSpec) -> None:
        await self._repeat_until_confirmed(steps, lambda: chain(*_calls(steps)).enqueue(id=f"chain-{steps[0].first}"))

    async def cancel(self, cancel: Callable[[], Awaitable[object]], *, tag: str = "", key: int | None = None) -> None:
        began = time.monotonic()
        while True:
            with contextlib.suppress(ActorqError):
                await cancel()
                return self._journal.write(Cancel(tag, key, began, time.monotonic()))
            await asyncio.sleep(RETRY_PAUSE)

    async def signal(self, job: Job[Any], name: str) -> None:
        while True:
            with contextlib.suppress(ActorqError):
                return await job.signal(name, 1, id=name)
            await asyncio.sleep(RETRY_PAUSE)

    async def ask(self, key: int, job_id: str) -> bool:
        """Returns whether the dispatcher answered."""
        answer = Answer(key, time.monotonic(), 0.0, "")
        try:
            status = await app.job(job_id).status()
            answer.state, answer.id = status.state, status.id
        except ActorqError as error:
            answer.state = type(error).__name__
        answer.ended = time.monotonic()
        self._journal.write(answer)
        return bool(answer.id) or answer.state == "JobNotFound"

    async def _repeat_until_confirmed(self, specs: Iterable[JobSpec], enqueue: Callable[[], Awaitable[Any]]) -> None:
        """With their ids given, a failed call is safe to repeat."""
        while await self._enqueue(specs, enqueue) is None:
            await asyncio.sleep(RETRY_PAUSE)

    async def _enqueue(self, specs: Iterable[JobSpec], enqueue: Callable[[], Awaitable[Any]]) -> Any:
        record, result = Enqueue(list(specs), time.monotonic(), 0.0, producer=self.name), None
        try:
            result = await enqueue()
            if isinstance(result, Job):
                record.ids, record.duplicate = [result.id], result.duplicate
        except Exception as error:  # The checker judges whether it was one that enqueue may raise.
            record.error, record.ids = type(error).__name__, error.ids if isinstance(error, EnqueueError) else []
        record.ended = time.monotonic()
        self._journal.write(record)
        return result


def _calls(specs: Iterable[JobSpec], *, own_ids: bool = False) -> list[Any]:
    calls = []
    for spec in specs:
        task = TASKS[spec.task].options(tags=[spec.tag] if spec.tag else [], delay=spec.delay, priority=spec.priority)
        for key in spec.keys:
            named = task.options(id=f"job-{key}") if own_ids else task
            if spec.size:
                calls.append(named.bind(key, spec.failures, spec.size, order_for(key, spec.size)))
            else:
                calls.append(named.bind(key, spec.seconds, spec.failures, spec.account))
    return calls
