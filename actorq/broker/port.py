"""What actorq needs from a broker."""

import asyncio
from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

from msgspec import Struct

from actorq.model.errors import BrokerRefused

# RabbitMQ 4's default limit. No larger message is sent, even to a broker that would take it.
MAX_MESSAGE_BYTES = 16 << 20
# A message up to this size is sent without first finding out whether the broker takes it.
SMALL_MESSAGE_BYTES = 32 << 10


class Queue(Struct, frozen=True):
    """A replicated queue or, if `private`, one that goes with its consumer. The fields are a stored format."""

    name: str
    dead_letters: str | None = None
    ttl: int | None = None
    single_consumer: bool = False
    private: bool = False
    topic: str | None = None
    latest_only: bool = False


class Delivery(Struct, gc=False):
    """`repeat` means that this message, or a copy of it, may have been delivered before."""

    body: bytes
    tag: int
    repeat: bool
    # Whether it is known that the sender is the one who has repeated it, and not the broker.
    sent_twice: bool = False


class Depth(NamedTuple):
    messages: int
    consumers: int


class BrokerState(NamedTuple):
    """In an `alarm` the broker is short of memory or disk, and takes no messages.

    `missing_right` and `queue_limit` are the broker's refusals, if it gave one. With `drops_messages`, a policy makes
    a full queue drop its oldest message instead of refusing a new one.
    """

    product: str
    version: str
    alarm: bool
    missing_right: str = ""
    queue_limit: str = ""
    drops_messages: bool = False
    max_message_bytes: int = MAX_MESSAGE_BYTES


class NoSuchQueue(BrokerRefused):
    """The message was not stored, because its queue does not exist."""


class Rejected(BrokerRefused):
    """The queue did not take the message: it is full, or another process has only just declared it."""


class TooLarge(BrokerRefused):
    """The message is over the broker's limit, so it was not sent and never can be. Both sizes are in bytes."""

    def __init__(self, size: int, limit: int) -> None:
        super().__init__(size, limit)
        self.size = size
        self.limit = limit

    def __str__(self) -> str:
        return (
            f"The message needs {self.size:,} bytes, and the broker's limit is {self.limit:,}. "
            "Pass a reference instead of the data, or raise RabbitMQ's max_message_size."
        )


class DirectSocket(Protocol):
    """Publishes one message at a time, for any one thread or event loop. No method blocks."""

    max_bytes: int
    # True from a publish until its confirm has been read. If that never happens, the socket is of no more use.
    unconfirmed: bool
    interrupted: bool

    def fileno(self) -> int:
        """It is readable when `is_confirmed` may have news."""

    def publish(self, queue: str, body: bytes) -> None: ...

    def is_confirmed(self) -> bool:
        """Raises BrokerRefused if the message was not stored, and BrokerUnreachable if that cannot be known."""

    def interrupt(self) -> None:
        """From any thread: end the connection, which wakes whoever waits for a confirm."""

    def close(self) -> None: ...


class Connection(Protocol):
    """Good until `lost` is set. From then on calls raise BrokerUnreachable, and open deliveries go back."""

    lost: asyncio.Event
    # Once it is lost, a sentence with the broker's reason.
    why_lost: str
    # The largest message that the broker takes, as far as is known. It falls when the broker refuses one.
    max_message_bytes: int

    def watch_through(self, queue: str) -> None:
        """Name a queue to probe when nothing else is confirmed, to learn whether the node is still in its cluster."""

    async def probe(self, queue: str) -> None:
        """Publish an empty parcel, which expires unless a consumer takes it at once."""

    async def declare(self, queue: Queue) -> None: ...

    async def declare_topic(self, topic: str) -> None: ...

    async def find_size_limit(self, size: int) -> int:
        """`max_message_bytes`, after finding out whether it is below `size`."""

    async def publish(self, queue: str, body: bytes, *, repeat: bool = False) -> None:
        """Return once the broker has stored the message.

        Messages keep the order of the calls, up to the size that `find_size_limit` has been asked about.
        """

    async def open_direct_socket(self) -> DirectSocket | None:
        """Another way to the same node, which is interrupted when this connection is lost. None if there is none."""

    async def broadcast(self, topic: str, body: bytes) -> None:
        """Give a copy to each queue of the topic, if it has any."""

    async def consume(self, queue: str, window: int, receive: Callable[[Delivery], None]) -> str:
        """Start a consumer with at most `window` open deliveries, or with 0, one that needs no acks."""

    async def cancel(self, consumer: str) -> None:
        """Stop a consumer. Its deliveries stay open."""

    async def ack(self, tags: Collection[int]) -> None: ...

    async def requeue(self, tags: Collection[int]) -> None:
        """Put deliveries back at the head of their queue."""

    async def depth(self, queue: str) -> Depth:
        """Ready messages and consumers; none of either if the queue does not exist."""

    async def exists(self, queue: str) -> bool: ...

    async def examine(self, prefix: str) -> BrokerState:
        """Try what the broker allows, on a temporary queue whose name starts with `prefix`."""

    async def close(self) -> None: ...


class Broker(Protocol):
    async def connect(self) -> Connection: ...

    def now(self) -> float:
        """Seconds since the epoch. The in-memory broker has a clock of its own."""
