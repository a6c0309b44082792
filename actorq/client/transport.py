"""All that a client needs from the rest of the system. `BrokerTransport` gives it over a broker.

A client's methods are coroutines that run in the caller's thread and await nothing but a transport. So the same code
serves async callers, blocking callers, and a test harness whose transport never suspends.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Protocol, TypeVar, overload

from actorq.broker.port import BrokerState, Depth, Queue
from actorq.link.topology import Topology
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError
from actorq.model.values import CODEC_ERRORS
from actorq.wire.addresses import DISPATCHER, Address, work_queue
from actorq.wire.codec import decode_message, encode
from actorq.wire.messages import About, Message, Question, Verdict
from actorq.wire.record import Record

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
# Makes a question from the address to reply to and the reference that the answer will carry.
MakeQuestion = Callable[[str, str], Question]

# The most jobs in one send: for a work queue, and for the dispatcher, which does several times the work on each.
MOST_PLAIN_JOBS = 8192
MOST_JOBS = 2048
MOST_BYTES = 4 << 20


class OutgoingJobs:
    """Encoded jobs that are sent together, by work queue, with "" for those that go to the dispatcher."""

    __slots__ = ("by_queue", "count", "size")

    def __init__(self) -> None:
        self.by_queue: defaultdict[str, list[bytes]] = defaultdict(list)
        self.count = 0
        self.size = 0

    def add(self, job: Envelope, plain: bool) -> bool:
        """Returns whether it is full."""
        encoded = encode(job)
        jobs = self.by_queue[job.queue if plain else ""]
        jobs.append(encoded)
        self.count += 1
        self.size += len(encoded)
        return len(jobs) >= (MOST_PLAIN_JOBS if plain else MOST_JOBS) or self.size >= MOST_BYTES


def destination(queue: str) -> Address:
    """Where the jobs under this key of `OutgoingJobs.by_queue` go."""
    return work_queue(queue) if queue else DISPATCHER


class Started(Protocol[T_co]):
    """Work that goes on while its caller does something else."""

    async def wait(self) -> T_co:
        """Its result, or its error."""

    def cancel(self) -> None: ...


class Transport(Protocol):
    """Safe to use from any thread or event loop."""

    topology: Topology
    # Seconds that one send or question may take.
    timeout: float
    # Seconds within which the ledger hears of a plain job that another process has enqueued.
    notice_lag: float

    @property
    def connected(self) -> bool: ...

    async def connect(self) -> None:
        """Raises if the broker cannot be reached. Every other method connects by itself."""

    def is_outage(self, error: Exception) -> bool:
        """Whether this error of a question may pass, so that a long wait should ask again."""

    def now(self) -> float:
        """Seconds since the epoch."""

    def start(self, work: Coroutine[Any, Any, T]) -> Started[T]:
        """Begin work that awaits only this transport. What it sends at once goes ahead of the caller's next call."""

    async def send_jobs(self, jobs: OutgoingJobs) -> None:
        """Return once the jobs are stored, or raise EnqueueError.

        A plain job goes to its work queue in a `Turn`, and the ledger gets a `Notice`. Any other goes in a `Submit`.
        """

    async def send(self, address: Address, *messages: Message) -> None:
        """Return once the messages are stored."""

    @overload
    async def ask(
        self, actor: Address, question: MakeQuestion, kind: type[T], *, timeout: float = ..., if_running: bool = ...
    ) -> T: ...
    @overload
    async def ask(
        self, actor: Address, question: MakeQuestion, kind: object, *, timeout: float = ..., if_running: bool = ...
    ) -> Any: ...
    async def ask(
        self, actor: Address, question: MakeQuestion, kind: Any, *, timeout: float = ..., if_running: bool = ...
    ) -> Any:
        """Pass the question through `check_question`, and give the actor's answer as `kind`.

        The answer knows of every job that this transport has sent. `timeout` can shorten the transport's own. With
        `if_running`, an actor that is not running is given no time to start.
        """

    async def ping(self, actor: Address, timeout: float) -> float:
        """How many seconds the actor takes to answer, without the time that it takes to connect."""

    async def sleep(self, seconds: float) -> None:
        """Give other processes time to catch up."""

    async def wait_for_work(self, seconds: float, unfinished: str) -> None:
        """Let jobs run for up to this long. If none ever will, raise ResultTimeout, starting with `unfinished`."""

    def expect_result(self, job_id: str) -> str:
        """For a job that is about to be sent: the inbox to which its worker should send its verdict, or ""."""

    async def wait_for_end(self, job_id: str, timeout: float) -> Record | Verdict | None:
        """The job's record, as soon as it has ended and at the latest after `timeout`. None for an unknown id.

        For a job that is done it may be the worker's verdict instead. Raises as `ask` and `wait_for_work` do.
        """

    async def depth(self, address: Address) -> Depth: ...

    async def fetch(self, address: Address, count: int, handle: Callable[[list[bytes]], Awaitable[bool]]) -> None:
        """Hold up to `count` parcels from the head of a queue while `handle`, which awaits only this transport, runs.

        If it returns True they are removed. Otherwise they go back.
        """

    async def examine(self) -> BrokerState: ...

    async def probe(self, broker_queue: str) -> None:
        """Raise a BrokerError unless the queue confirms a message."""

    async def ask_workers(self, count: int, timeout: float) -> list[About]:
        """Ping every worker process, and give the answers once there are `count`, or after `timeout`."""

    async def exists(self, broker_queue: str) -> bool: ...

    async def declare(self, queue: Queue) -> None: ...


def check_question(question: MakeQuestion) -> None:
    """Refuse a question that the actor could not read, since it would never answer."""
    try:
        decode_message(encode(question("", "")))
    except CODEC_ERRORS as error:
        raise ConfigError(f"An argument is wrong: {str(error).partition(' - at ')[0]}.") from None
