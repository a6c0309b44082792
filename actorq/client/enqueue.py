"""Enqueues jobs: one, with word of whether it is a duplicate, or any number in bounded memory."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, Callable, Iterable
from functools import partial
from typing import Any

from actorq.client.request import Request
from actorq.client.running import running
from actorq.client.transport import OutgoingJobs, Started, Transport
from actorq.model.envelope import Envelope
from actorq.model.errors import ActorqError, ConfigError, EnqueueError
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Admission, Admitted

Calls = Iterable[Request[Any]] | AsyncIterable[Request[Any]]
MakeJob = Callable[[Request[Any], float], Envelope]

# How long a bulk enqueue gathers calls. Behind a blocking iterable it also waits for the next call, or the end.
SEND_DELAY = 0.1
ADMISSION_TIMEOUT = 2.0
ADMISSION_PAUSE = 5.0


class Admissions:
    """Sends jobs that may be duplicates, and asks the dispatcher whether they are, unless that is of no use."""

    def __init__(self) -> None:
        # Until when not to ask: about a task that is not unique, and of a dispatcher that did not answer.
        self._not_unique_until: dict[str, float] = {}
        self._silent_until = 0.0

    async def send(self, transport: Transport, jobs: OutgoingJobs, job: Envelope) -> Admission | None:
        """`jobs` holds `job` alone. Gives None if the dispatcher does not say."""
        now = transport.now()
        not_unique = not job.nonce and now < self._not_unique_until.get(job.task, 0)
        if not_unique or now < self._silent_until:
            await transport.send_jobs(jobs)
            return Admission(job.id, False, True) if not_unique else None
        # The question follows the job into the mailbox without waiting for its confirm.
        question = partial(Admitted, id=job.id, task=job.task, nonce=job.nonce)
        sending = transport.start(transport.send_jobs(jobs))
        asking = transport.start(
            transport.ask(DISPATCHER, question, Admission, timeout=ADMISSION_TIMEOUT, if_running=True)
        )
        try:
            await sending.wait()
        except BaseException:
            asking.cancel()
            raise
        with contextlib.suppress(ActorqError):  # The job is stored, whatever becomes of the question.
            admission = await asking.wait()
            if admission.never_unique and job.unique is None:
                self._not_unique_until[job.task] = now + ADMISSION_PAUSE
            return admission
        self._silent_until = now + ADMISSION_PAUSE
        return None


class Bulk:
    """One bulk enqueue. It gathers the next jobs in the caller's thread while the last await their confirms."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._now = transport.now
        self._gathered = OutgoingJobs()
        self._send_by = self._now() + SEND_DELAY
        self._unconfirmed: tuple[Started[None], int] | None = None
        self._enqueued = 0
        self._broker_failed = False

    async def enqueue(self, calls: Calls, make_job: MakeJob) -> int:
        try:
            if isinstance(calls, AsyncIterable):
                await self._read_stream(calls, make_job)
            else:
                for call in calls:
                    if self._add_call(call, make_job):
                        await self._flush()
        except Exception as error:
            if not self._broker_failed:  # A call was bad. All before it go, so the caller knows where to resume.
                await self._finish()
                if isinstance(error, EnqueueError):
                    error.enqueued = self._enqueued
                if self._enqueued:
                    error.add_note(f"The {self._enqueued:,} calls before this one were enqueued.")
            raise
        await self._finish()
        return self._enqueued

    async def send(self, jobs: Iterable[Envelope]) -> int:
        """Send jobs that are made already through the dispatcher, where the same id twice is one job."""
        for job in jobs:
            if self._gathered.add(job, plain=False):
                await self._flush()
        await self._finish()
        return self._enqueued

    async def _read_stream(self, calls: AsyncIterable[Request[Any]], make_job: MakeJob) -> None:
        """Read an async iterable. Its next call may be slow to come, so a task on the caller's loop sends on time."""
        await asyncio.sleep(0)  # A blocking twin stops here, and says why.
        hurry = asyncio.Event()
        sending = asyncio.create_task(self._flush_soon(hurry))
        try:
            async for call in calls:
                if sending.done():
                    sending.result()
                    hurry.clear()
                    sending = asyncio.create_task(self._flush_soon(hurry))
                if self._add_call(call, make_job):
                    hurry.set()
                    await sending
        except asyncio.CancelledError:
            sending.cancel()
            raise
        finally:
            hurry.set()
            await sending

    async def _flush_soon(self, hurry: asyncio.Event) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(hurry.wait(), SEND_DELAY)
        await self._flush()

    def _add_call(self, call: Request[Any], make_job: MakeJob) -> bool:
        """Returns whether it is time to send."""
        if not isinstance(call, Request):
            raise ConfigError(f"Expected calls made with bind(...), not {type(call).__name__}.")
        now = self._now()
        job = make_job(call, now)
        return self._gathered.add(job, call.is_plain(job)) or now > self._send_by

    async def _flush(self) -> None:
        await self._confirm()
        if (attempt := running.get(None)) is not None:
            attempt.raise_pending()  # Nothing else interrupts a `def` job inside the client.
        jobs, self._gathered, self._send_by = self._gathered, OutgoingJobs(), self._now() + SEND_DELAY
        if jobs.count:
            self._unconfirmed = (self._transport.start(self._transport.send_jobs(jobs)), jobs.count)

    async def _finish(self) -> None:
        await self._flush()
        await self._confirm()

    async def _confirm(self) -> None:
        if self._unconfirmed is None:
            return
        (sending, count), self._unconfirmed = self._unconfirmed, None
        try:
            await sending.wait()
        except EnqueueError as error:
            self._broker_failed = True
            error.enqueued += self._enqueued
            if error.enqueued:
                error.add_note(f"{error.enqueued:,} other jobs were enqueued.")
            raise
        self._enqueued += count
