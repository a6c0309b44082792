"""A client's connection in one process, and the questions that it asks over it."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn, TypeVar, overload

from actorq.broker.port import Depth
from actorq.client.portal import Portal
from actorq.client.producer import Producer
from actorq.client.request import Shipment
from actorq.link.link import CHECK_INTERVAL, Link
from actorq.link.tasks import answered_within, race, start_quietly
from actorq.model.envelope import Envelope
from actorq.model.errors import ActorqError, ActorUnavailable, BrokerUnreachable, ConfigError, JobNotFound
from actorq.model.ids import new_id
from actorq.model.values import CODEC_ERRORS
from actorq.wire.addresses import DISPATCHER, TAGS, Address
from actorq.wire.cancels import Cancel, CancelBy
from actorq.wire.codec import decode_message, encode
from actorq.wire.messages import Admission, Admitted, Inquire, Ping, Question
from actorq.wire.record import Record

T = TypeVar("T")

# Long enough for an actor to start; short enough for someone at a terminal.
ABSENCE = 3.0
# Another process may not have sent its notice yet, so an unknown id gets this long to turn up.
NOTICE_TIMEOUT = 1.0
WATCH_RENEWAL = 5.0
POLL_INTERVAL = 0.1
GLANCE_TIMEOUT = 2.0
ADMISSION_PAUSE = 5.0
CANCEL_RENEWAL = 2.0
# A short script's notices may still have to declare the mailbox, which is slow on a busy broker.
CLOSE_TIMEOUT = 5.0


class Session:
    """Its coroutines run in the portal. If it is `alone`, as in a harness, there is no other process to wait for."""

    def __init__(self, portal: Portal, link: Link, timeout: float, *, alone: bool = False) -> None:
        self.portal = portal
        self.link = link
        self.timeout = timeout
        self.alone = alone
        self.producer = Producer(link, timeout)
        self._patience = 0.0 if alone else NOTICE_TIMEOUT
        # Until when not to ask about admissions: by task, since it is not unique, and under "" for all.
        self._no_admissions_until: dict[str, float] = {}

    @overload
    async def ask(self, actor: Address, question: Callable[[str, str], Question], kind: type[T]) -> T: ...
    @overload
    async def ask(self, actor: Address, question: Callable[[str, str], Question], kind: object) -> Any: ...
    async def ask(self, actor: Address, question: Callable[[str, str], Question], kind: Any) -> Any:
        try:  # The actor would bury a question that it cannot read, and never answer.
            decode_message(encode(question("", "")))
        except CODEC_ERRORS as error:
            raise ConfigError(f"An argument is wrong: {str(error).partition(' - at ')[0]}.") from None
        self.producer.notices.flush()  # So that the answer knows of every job that this client enqueued.
        # Tags hears of jobs from the dispatcher, so a question must take the same way not to overtake them.
        via = DISPATCHER if actor == TAGS else None
        return await self.link.ask(actor, question, kind, self.timeout, ABSENCE, via=via)

    async def admit(self, shipment: Shipment, job: Envelope) -> Admission | None:
        """Ship a job that may be a duplicate, and learn whether it is. None if the dispatcher does not say."""
        now, until = asyncio.get_running_loop().time(), self._no_admissions_until
        if now < until.get(job.task, 0) or now < until.get("", 0):
            await self.producer.ship(shipment)
            return Admission(job.id, False, True) if now < until.get(job.task, 0) else None
        # The task starts after the job is posted, so the question follows it in the mailbox.
        question = partial(Admitted, id=job.id, task=job.task)
        asking = start_quietly(self.link.ask(DISPATCHER, question, Admission, GLANCE_TIMEOUT, absence=0))
        try:
            await self.producer.ship(shipment)
            with contextlib.suppress(ActorqError):  # The job is stored, whatever becomes of the question.
                admission: Admission = await asking
                if admission.never_unique and job.unique is None:
                    until[job.task] = now + ADMISSION_PAUSE
                return admission
            until[""] = now + ADMISSION_PAUSE
            return None
        finally:
            asking.cancel()

    async def cancel(
        self, by: CancelBy, subjects: list[str], *, wait: bool, purge: bool = False, request: str = ""
    ) -> int:
        """With the `request` of an earlier call, this asks after that cancel and makes no new one."""
        self.producer.notices.flush()
        request, settle = request or new_id(), self._patience / 2
        question = partial(Cancel, request=request, by=by, subjects=subjects, wait=wait, purge=purge, settle=settle)
        # A cancel may take long, so it has no timeout. Pings show an actor that is away or hangs.
        answer = asyncio.create_task(self._insist(question))
        try:
            await race(answer, self._watch(DISPATCHER, TAGS))
        except ActorUnavailable as error:
            error.add_note("The cancel is queued, and takes effect when that actor gets to it.")
            raise
        return answer.result()

    async def _insist(self, cancel: Callable[[str, str], Cancel]) -> int:
        """Ask again and again: a dispatcher that dies just after its commit takes the answer with it."""
        while True:
            with self.riding_out_outage():
                covered: int = await self.link.ask(DISPATCHER, cancel, int, CANCEL_RENEWAL, math.inf)
                return covered

    @contextlib.contextmanager
    def riding_out_outage(self, progress: Callable[[str], None] = lambda trouble: None) -> Iterator[None]:
        """Around the body of a loop that waits for as long as it takes."""
        try:
            yield
        except (ActorUnavailable, BrokerUnreachable) as error:
            if isinstance(error, BrokerUnreachable) and self.link.reconnector.is_final(error):
                raise
            progress(str(error))

    async def depth(self, address: Address) -> Depth:
        async with answered_within(self.timeout):
            return await self.link.reconnector.depth(address)

    async def _watch(self, *actors: Address) -> NoReturn:
        while True:
            await asyncio.sleep(CHECK_INTERVAL)
            for actor in actors:
                await self.link.ask(actor, Ping, None, self.timeout, ABSENCE)

    async def record(self, job_id: str, *, watch: bool = False) -> Record:
        for _ in range(10):
            found: Record | None = await self.ask(DISPATCHER, partial(Inquire, id=job_id, watch=watch), Record | None)
            if found is not None:
                return found
            await asyncio.sleep(self._patience / 10)
        raise JobNotFound(f"There is no job {job_id!r}. Check the id and the namespace; ended jobs are pruned.")

    async def glance(self, job_id: str) -> Record | None:
        """The job's record, for a caller that will not wait for a dispatcher that is away or behind."""
        question = partial(Inquire, id=job_id)
        found: Record | None = await self.link.ask(DISPATCHER, question, Record | None, GLANCE_TIMEOUT, absence=0)
        return found

    async def ending(self, job_id: str, progress: Callable[[str], None]) -> Record:
        """Wait for a job to end, through outages. `progress` is told why that has not happened yet."""
        while True:
            with self.link.expect(job_id, Record) as ended, self.riding_out_outage(progress):
                record = await self.record(job_id, watch=True)
                if record.status.ended:
                    return record
                status = record.status
                progress(f"It is {status.state}{': ' if status.explanation else ''}{status.explanation}.")
                with contextlib.suppress(TimeoutError):
                    pushed: Record = await asyncio.wait_for(ended, WATCH_RENEWAL)
                    return pushed

    async def pause(self, unfinished: str) -> None:
        """Wait before asking again about work that is `unfinished`. A harness may know that it is no use."""
        await asyncio.sleep(POLL_INTERVAL)

    async def close(self) -> None:
        self.producer.close()
        await self.link.flush(min(self.timeout, CLOSE_TIMEOUT))
        await self.link.close()
