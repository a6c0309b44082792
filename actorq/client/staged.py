"""Publishes jobs that were staged in the user's database, through SQLAlchemy or Django.

A row is deleted only after the broker's confirm, so none is lost. Its job's id was fixed when it was staged, and it
goes through the dispatcher, so sending it twice still gives one job.
"""

from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from actorq.broker.port import TooLarge
from actorq.client.transport import OutgoingJobs, Transport
from actorq.model.envelope import Envelope
from actorq.model.errors import EnqueueRefused
from actorq.model.values import CODEC_ERRORS
from actorq.wire.codec import decode_job, encode

# About how much is read from the table at once.
PAGE_BYTES = 4 << 20
# A row that cannot be sent is kept, and tried again in case a newer actorq or a higher limit has been deployed.
SET_ASIDE_DELAY = 60.0
UNREADABLE = "It is not a job that this version of actorq can read."


class StagedRow(Protocol):
    @property
    def message(self) -> bytes:
        """The encoded job."""


Row = TypeVar("Row", bound=StagedRow)


class Page(Generic[Row]):
    """Rows that are published together, in their order. `set_aside` has those that cannot be, by the reason."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.set_aside: dict[str, list[Row]] = {}
        self._jobs = OutgoingJobs()
        self._rows: list[tuple[str, Row]] = []
        self.has_ordered_jobs = False
        for row in rows:
            if (job := _read(row.message)) is None:
                self.set_aside.setdefault(UNREADABLE, []).append(row)
            else:
                self._jobs.add(job, plain=False)
                self._rows.append((job.id, row))
                self.has_ordered_jobs |= _may_be_ordered(job)

    async def publish(self, transport: Transport) -> list[Row]:
        """Return the rows that the broker has confirmed, or raise EnqueueError if all must be sent again."""
        too_large: set[str] = set()
        try:
            if self._rows:
                await transport.send_jobs(self._jobs)
        except EnqueueRefused as error:
            if not isinstance(error.__cause__, TooLarge):
                raise
            too_large = set(error.ids)
            self.set_aside[str(error.__cause__)] = [row for job_id, row in self._rows if job_id in too_large]
        return [row for job_id, row in self._rows if job_id not in too_large]


def may_be_ordered(row: StagedRow) -> bool:
    return (job := _read(row.message)) is not None and _may_be_ordered(job)


def _may_be_ordered(job: Envelope) -> bool:
    """Only the dispatcher knows the order key of a job by name."""
    return job.by_name or bool(job.placement and job.placement.order_key)


def _read(message: bytes) -> Envelope | None:
    try:
        job = decode_job(message)
    except CODEC_ERRORS:
        return None
    # A newer actorq may have staged fields that decoding dropped.
    return job if len(encode(job)) >= len(message) else None
