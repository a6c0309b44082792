"""What the machine asks its driver to do. Where an effect has a result, its docstring names the event to call."""

from msgspec import Struct

from actorq.model.outcomes import Interruption
from actorq.wire.gates import PermitRequest
from actorq.wire.messages import Lease, Verdict
from actorq.wire.steps import LoadSteps, OnPage, OnSaved
from actorq.worker.core.job import LocalJob


class Subscribe(Struct):
    """Replace the queue's consumer by one with this prefetch window, or with 0 by none. Then `subscribed`."""

    queue: str
    window: int


class CheckBacklog(Struct):
    """Find out whether the broker has more for this queue. Then `backlog_checked`.

    If it is `for_peer`, a dispatcher that is away counts as a backlog: jobs reach another worker only through it.
    """

    queue: str
    for_peer: bool


class Requeue(Struct):
    """Put parcels of which nothing has started back at the head of their queue."""

    receipts: list[object]


class Ended(Struct, gc=False):
    """A turn's verdict, for the metrics. `due_at` is 0 unless this was the job's first turn."""

    verdict: Verdict
    known_task: bool
    due_at: float


class Save(Struct):
    """Messages of a durable function, which waits for `done` to be called at their confirm."""

    messages: list[bytes]
    done: OnSaved


class Report(Struct):
    """Send the encoded messages to the dispatcher, await the confirm, and ack the parcels. Then `reported`."""

    messages: list[bytes]
    receipts: list[object]
    ended: list[Ended]
    # Verdicts among the messages that callers are waiting for, by the caller's inbox.
    replies: dict[str, list[bytes]]
    saves: list[Save] = []


class BackUp(Struct):
    """Give the supervisor messages that the broker has not confirmed, or with none, tell it to forget them."""

    messages: list[bytes]


class RequestLeases(Struct):
    """Ask the dispatcher. Then `leases_answered`."""

    jobs: list[LocalJob]
    leases: list[Lease]
    # By the monotonic clock.
    asked_at: float


class RequestLeasesAhead(RequestLeases):
    """Ask the dispatcher with a `LeaseAhead`. Then `leased_ahead`."""


class RequestPermits(Struct):
    """Ask the coordinator. Then `permits_answered`."""

    jobs: list[LocalJob]
    requests: list[PermitRequest]
    asked_at: float


class RequestSteps(Struct):
    """Ask the dispatcher with a `LoadSteps`, and give `done` the answer, or None if there is none."""

    lease: Lease
    after: int
    seed: bytes
    done: OnPage

    def question(self, reply_to: str, ref: str) -> LoadSteps:
        return LoadSteps(reply_to, ref, self.lease, self.after, self.seed)


class InterruptSlot(Struct):
    """Interrupt the attempt in this slot. It has `cleanup` seconds to end."""

    slot: int
    why: Interruption
    cleanup: float


class AbandonSlot(Struct):
    """The attempt has not ended in time. Kill it if it is in a child process; a thread can only be left behind."""

    slot: int


class AnnounceIdle(Struct):
    """Tell the other workers that this one has nothing to do."""


class ListenForIdle(Struct):
    """Start or stop passing on to `peer_idle` what other workers announce."""

    listen: bool


class Retire(Struct):
    """Ask the supervisor for a new process. This one has `stopped` taking jobs, or goes on until it is told to."""

    reason: str
    stopped: bool


class Exit(Struct):
    """End the process, by `force` if some job's code is still running. The supervisor sends the messages after that."""

    messages: list[bytes]
    force: bool


Effect = (
    Subscribe
    | CheckBacklog
    | Requeue
    | Report
    | BackUp
    | RequestLeases
    | RequestPermits
    | RequestSteps
    | InterruptSlot
    | AbandonSlot
    | AnnounceIdle
    | ListenForIdle
    | Retire
    | Exit
)
