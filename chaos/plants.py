"""Bugs to patch into the real processes, which show that the checker can fail."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec


def ack_early() -> None:
    """Deliveries of jobs count as acked as soon as the broker has sent them."""
    from actorq.broker.rabbit import RabbitConnection

    consume, ack, requeue = RabbitConnection.consume, RabbitConnection.ack, RabbitConnection.requeue

    def only_open(settle: Any) -> Any:
        return lambda self, tags: settle(self, [tag for tag in tags if tag in self._open_tags])

    RabbitConnection.consume = lambda self, queue, window, receive: consume(
        self, queue, 0 if ".work." in queue else window, receive
    )
    RabbitConnection.ack, RabbitConnection.requeue = only_open(ack), only_open(requeue)


def drop_cancels() -> None:
    """The dispatcher answers each cancel by tag, and covers nothing."""
    from actorq.runtime.committer import Committer
    from actorq.wire.cancels import Cancel

    process = Committer.process

    def process_without_cancels(self: Committer, messages: list[Any], *rest: Any) -> Any:
        for message in messages:
            if isinstance(message, Cancel) and message.by == "tag":
                message.subjects = ["no such tag"]
        return process(self, messages, *rest)

    Committer.process = process_without_cancels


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


class Plant(NamedTuple):
    plant: Callable[[], None]
    into: str  # The start of the members' names.


PLANTS = {
    "early-ack": Plant(ack_early, "worker"),
    "dropped-cancel": Plant(drop_cancels, "dispatcher"),
    "doubled-callback": Plant(double_callbacks, "dispatcher"),
}
