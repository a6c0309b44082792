"""Bugs to patch into the real processes, which show that the checker can fail."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec


def ack_early() -> None:
    """Deliveries of jobs count as acked as soon as the broker has sent them."""
    from actorq.broker.rabbit.consumers import ConsumerChannel, Consumers

    start, ack, requeue = Consumers.start, ConsumerChannel.ack, ConsumerChannel.requeue
    Consumers.start = lambda self, queue, window, receive: start(
        self, queue, 0 if ".work." in queue else window, receive
    )
    ConsumerChannel.ack = lambda self, tags: ack(self, [tag for tag in tags if tag in self._open_tags])
    ConsumerChannel.requeue = lambda self, tag: requeue(self, tag) if tag in self._open_tags else asyncio.sleep(0)


def drop_cancels() -> None:
    """The dispatcher answers each cancel by tag, and covers nothing."""
    from actorq.runtime.committer import Committer
    from actorq.wire.cancels import Cancel

    process = Committer.process_some

    def process_without_cancels(self: Committer, messages: list[Any], *rest: Any) -> Any:
        for message in messages:
            if isinstance(message, Cancel) and message.by == "tag":
                message.subjects = ["no such tag"]
        return process(self, messages, *rest)

    Committer.process_some = process_without_cancels


def double_callbacks() -> None:
    """The dispatcher sends each batch's callback out as two jobs."""
    from actorq.wire.codec import decode_job, encode
    from actorq.wire.messages import Turn
    from actorq.wire.transaction import Transaction

    send = Transaction.send

    def send_twice(self: Transaction, address: Any, message: Any, **options: Any) -> None:
        send(self, address, message, **options)
        if isinstance(message, Turn) and message.inputs and message.inputs.batch:
            job = decode_job(message.job)
            twin = msgspec.structs.replace(job, id=f"{job.id}:again")
            send(self, address, msgspec.structs.replace(message, job=encode(twin)), **options)

    Transaction.send = send_twice


def stall_dispatcher() -> None:
    """The dispatcher stands still for 6 s at its first cancel. It loses nothing, so only a timed check can tell."""
    from actorq.runtime.committer import Committer
    from actorq.wire.cancels import Cancel

    process, stalls = Committer.process_some, [6]

    def process_slowly(self: Committer, messages: list[Any], *rest: Any) -> Any:
        if stalls and any(isinstance(message, Cancel) for message in messages):
            time.sleep(stalls.pop())
        return process(self, messages, *rest)

    Committer.process_some = process_slowly


def never_interrupt_threads() -> None:
    """A `def` task runs on after its timeout or cancel."""
    from actorq.worker.run.interrupt import Interrupter

    Interrupter._raise_in_thread = lambda self, attempt: None


def reorder_lines() -> None:
    """Every other ordered job goes out as if it were the head of its line."""
    from actorq.actors.dispatcher.lines import Lines

    join = Lines.join
    Lines.join = lambda self, row, position: join(self, row, position) or row.number % 2 == 0


def forget_steps() -> None:
    """A function that resumes does not find its first saved step."""
    from actorq.durable.saved import SavedSteps

    add = SavedSteps.add
    SavedSteps.add = lambda self, step: None if step.number == 1 else add(self, step)


def skip_undo() -> None:
    """Only the newest step is undone."""
    from actorq.actors.dispatcher import undo

    start = undo._start_undo

    def start_the_last(ledger: Any, log: Any, saved: Any) -> None:
        start(ledger, log, saved)
        log.next_undo = 0

    undo._start_undo = start_the_last


class Plant(NamedTuple):
    plant: Callable[[], None]
    into: str  # The start of the members' names.


PLANTS = {
    "early-ack": Plant(ack_early, "worker"),
    "dropped-cancel": Plant(drop_cancels, "dispatcher"),
    "doubled-callback": Plant(double_callbacks, "dispatcher"),
    "stalled-dispatcher": Plant(stall_dispatcher, "dispatcher"),
    "unstoppable-def": Plant(never_interrupt_threads, "worker"),
    "reordered-line": Plant(reorder_lines, "dispatcher"),
    "forgotten-step": Plant(forget_steps, "worker"),
    "skipped-undo": Plant(skip_undo, "dispatcher"),
}
