"""The arguments that queues are declared with. They are a stored format: RabbitMQ compares them on each declare."""

import hashlib
from typing import Any

from actorq.broker.port import Queue

# Out of reach, but a real number: 3.13 does not know -1, and without a limit a requeue goes to the tail.
DELIVERY_LIMIT = 2**31 - 1
PRIVATE_QUEUE_LENGTH = 100_000
# Without this, RabbitMQ 4.3 keeps a dead node's consumer as the active one for a minute. Older brokers ignore it.
# A queue that exists without it is used as it is. Work queues do not get it, because a process of actorq 0.1
# could then not declare one that a newer process had made.
TAKEOVER_ARGUMENT = "x-consumer-disconnected-timeout"
TAKEOVER_MILLISECONDS = 3000
# For a queue that is deleted as soon as it has been used, and that must not outlive a process that dies first.
SCRATCH_ARGUMENTS: dict[str, Any] = {"x-queue-type": "quorum", "x-expires": 60_000}


def saved_marker(queue: str) -> str:
    """The name of the exchange that exists once RabbitMQ has saved this queue. pamqp allows it 127 characters."""
    return f"{queue[:100]}.saved.{hashlib.sha256(queue.encode()).hexdigest()[:16]}"


def queue_arguments(queue: Queue) -> dict[str, Any]:
    if queue.private:
        return {"x-queue-type": "classic", "x-max-length": PRIVATE_QUEUE_LENGTH}
    arguments: dict[str, Any] = {
        "x-queue-type": "quorum",
        "x-delivery-limit": DELIVERY_LIMIT,
        "x-overflow": "reject-publish",  # With any other, dead-lettering may drop messages.
    }
    if queue.dead_letters:
        arguments["x-dead-letter-exchange"] = ""
        arguments["x-dead-letter-routing-key"] = queue.dead_letters
        arguments["x-dead-letter-strategy"] = "at-least-once"
    if queue.ttl:
        arguments["x-message-ttl"] = queue.ttl * 1000
    if queue.latest_only:
        arguments |= {"x-max-length": 1, "x-overflow": "drop-head"}
    if queue.single_consumer:
        arguments |= {"x-single-active-consumer": True, TAKEOVER_ARGUMENT: TAKEOVER_MILLISECONDS}
    return arguments
