"""Publishes jobs and tells the truth about what became of them."""

import time

from actorq.client.notices import Notices
from actorq.client.request import Shipment
from actorq.link.link import Link
from actorq.link.pacer import Pacer
from actorq.link.sender import Publication
from actorq.model.errors import EnqueueError, EnqueueRefused, EnqueueUnknown
from actorq.telemetry import sends
from actorq.wire.addresses import DISPATCHER, Address, work_queue
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import Submit, Turn


class Producer:
    """Lives in the portal."""

    def __init__(self, link: Link, timeout: float) -> None:
        self._link = link
        self._timeout = timeout
        self._pacer = Pacer(link)
        self.notices = Notices(link, patience=timeout / 2)

    async def ship(self, shipment: Shipment) -> None:
        began = time.monotonic() if sends.is_on() else 0.0
        published = {queue: self._post(queue, jobs) for queue, jobs in shipment.jobs.items()}
        await self.notices.wait_for_room()
        unknown: list[str] = []
        refused: list[str] = []
        cause = None
        for queue, publications in published.items():
            start = 0
            for publication in publications:
                jobs = shipment.jobs[queue][start : (start := start + len(publication.messages))]
                if error := await publication.outcome:
                    cause = error
                    (unknown if publication.maybe_stored else refused).extend(decode_job(job).id for job in jobs)
                elif queue:
                    self.notices.add(jobs, publication.size)
                if began:
                    sends.record(self.destination(queue), len(publication.messages), time.monotonic() - began, error)
        if cause is not None:
            raise failure(str(cause), unknown, refused, shipment.count - len(unknown) - len(refused)) from cause
        if shipment.count > 1:
            await self._pacer.pace(shipment.count)

    def destination(self, route: str) -> str:
        """The broker's name for one of a shipment's routes."""
        return self._link.reconnector.topology.name(_address(route))

    def close(self) -> None:
        self._pacer.close()
        self.notices.flush()

    def _post(self, queue: str, jobs: list[bytes]) -> list[Publication]:
        message = Turn if queue else Submit
        return self._link.publish(_address(queue), list(map(encode, map(message, jobs))), self._timeout)


def _address(route: str) -> Address:
    return work_queue(route) if route else DISPATCHER


def failure(cause: str, unknown: list[str], refused: list[str], enqueued: int) -> EnqueueError:
    if not unknown:
        return EnqueueRefused(f"Not enqueued. {cause}", refused, enqueued)
    jobs = f"job {unknown[0]}" if len(unknown) == 1 else f"{len(unknown):,} jobs"
    return EnqueueUnknown(f"Outcome unknown: {jobs} may or may not run. {cause}", unknown, enqueued)
