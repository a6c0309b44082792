"""Enqueues, cancels and asks, and writes down what came of each call."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from actorq import ActorqError, EnqueueError, Job, chain
from chaos.records import Answer, Cancel, Enqueue, Journal, Lot
from chaos.tasks import TASKS, app

RETRY_PAUSE = 0.5


class Producer:
    def __init__(self, journal: Journal, first_key: int = 0) -> None:
        self.next_key = first_key
        self.recent: deque[tuple[int, str]] = deque(maxlen=40)
        self._journal = journal

    def lot(self, task: str, count: int = 1, **traits: Any) -> Lot:
        self.next_key += count
        return Lot(task, self.next_key - count, count, **traits)

    async def one(self, lot: Lot) -> Job[None] | None:
        (call,) = _calls([lot])
        job: Job[None] | None = await self._enqueue([lot], call.enqueue)
        if job is not None and job.duplicate is None:  # Only the ledger can say which job does the work.
            while not await self.ask(lot.first, job.id):
                await asyncio.sleep(RETRY_PAUSE)
        elif job is not None and not job.duplicate:
            self.recent.append((lot.first, job.id))
        return job

    async def many(self, *lots: Lot) -> None:
        await self._enqueue(lots, lambda: app.enqueue_many(_calls(lots)))

    async def many_for_sure(self, *lots: Lot) -> None:
        await self._insist(lots, lambda: app.enqueue_many(_calls(lots, own_ids=True)))

    async def batch(self, *members: Lot) -> None:
        callback = self.lot("callback", follows=sum(lot.count for lot in members))
        (call,), name = _calls([callback]), f"batch-{callback.first}"
        await self._insist([*members, callback], lambda: app.batch(_calls(members), on_complete=call, id=name))

    async def chain(self, *steps: Lot) -> None:
        await self._insist(steps, lambda: chain(*_calls(steps)).enqueue(id=f"chain-{steps[0].first}"))

    async def cancel(self, cancel: Callable[[], Awaitable[object]], *, tag: str = "", key: int | None = None) -> None:
        began = time.monotonic()
        while True:
            with contextlib.suppress(ActorqError):
                await cancel()
                return self._journal.write(Cancel(tag, key, began, time.monotonic()))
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

    async def _insist(self, lots: Iterable[Lot], enqueue: Callable[[], Awaitable[Any]]) -> None:
        """With their ids given, a failed call is safe to repeat."""
        while await self._enqueue(lots, enqueue) is None:
            await asyncio.sleep(RETRY_PAUSE)

    async def _enqueue(self, lots: Iterable[Lot], enqueue: Callable[[], Awaitable[Any]]) -> Any:
        record, result = Enqueue(list(lots), time.monotonic(), 0.0), None
        try:
            result = await enqueue()
            if isinstance(result, Job):
                record.ids, record.duplicate = [result.id], result.duplicate
        except Exception as error:  # The checker judges whether it was a fit one.
            record.error, record.ids = type(error).__name__, error.ids if isinstance(error, EnqueueError) else []
        record.ended = time.monotonic()
        self._journal.write(record)
        return result


def _calls(lots: Iterable[Lot], *, own_ids: bool = False) -> list[Any]:
    calls = []
    for lot in lots:
        task = TASKS[lot.task].options(tags=[lot.tag] if lot.tag else [], delay=lot.delay)
        for key in lot.keys:
            named = task.options(id=f"job-{key}") if own_ids else task
            calls.append(named.bind(key, lot.seconds, lot.failures, lot.lane))
    return calls
