"""Calls on their way to becoming jobs."""

from collections import defaultdict
from typing import Generic, TypeVar

from actorq.model.envelope import Envelope
from actorq.model.options import Options
from actorq.wire.codec import encode

R_co = TypeVar("R_co", covariant=True)

# For one work queue, and for the dispatcher, which does several times the work on each.
SHIPMENT_PLAIN_JOBS = 8192
SHIPMENT_JOBS = 2048
SHIPMENT_BYTES = 4 << 20


class Request(Generic[R_co]):
    """A call with its arguments encoded. Unless it is `by_name`, its task's own options are already in it."""

    __slots__ = ("args", "by_name", "hints", "name", "options")

    def __init__(self, name: str, args: bytes, options: Options, *, by_name: bool, hints: bytes = b"") -> None:
        self.name = name
        self.args = args
        self.hints = hints
        self.options = options
        self.by_name = by_name

    def is_plain(self, job: Envelope) -> bool:
        """Whether the job that this call became may go straight to its work queue."""
        held_back = job.due_at > job.enqueued_at or job.membership or job.unique
        return not (held_back or job.by_name or job.tags or job.inherited or self.options.id)

    def __repr__(self) -> str:
        return f"<call of {self.name}>"


class Shipment:
    """Jobs that are published together, by work queue, with "" for those that go to the dispatcher."""

    def __init__(self) -> None:
        self.jobs: defaultdict[str, list[bytes]] = defaultdict(list)
        self.count = 0
        self.size = 0

    def add(self, job: Envelope, plain: bool) -> bool:
        """Returns whether it is full."""
        encoded = encode(job)
        jobs = self.jobs[job.queue if plain else ""]
        jobs.append(encoded)
        self.count += 1
        self.size += len(encoded)
        return len(jobs) >= (SHIPMENT_PLAIN_JOBS if plain else SHIPMENT_JOBS) or self.size >= SHIPMENT_BYTES
