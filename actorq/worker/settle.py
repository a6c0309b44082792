"""The only place where a worker settles a delivery. To learn whether a job can be lost, read this file."""

import contextlib
from collections import Counter
from collections.abc import Iterable

from actorq.model.errors import BrokerError
from actorq.worker.local_job import LocalJob, Parcel


class Deliveries:
    """The open ones, oldest first. If the process or its connection dies, the broker hands them out again."""

    def __init__(self) -> None:
        self.parcels: dict[Parcel, None] = {}
        self.open: Counter[str] = Counter()

    def add(self, parcel: Parcel) -> None:
        self.parcels[parcel] = None
        self.open[parcel.queue] += 1

    async def reported(self, turns: Iterable[LocalJob]) -> None:
        """The broker has confirmed a report on each of these. Ack the parcels that this completes."""
        complete = []
        for local in turns:
            parcel, local.parcel = local.parcel, None
            if parcel is not None:
                parcel.unreported -= 1
                if not parcel.unreported:
                    complete.append(parcel)
        await self.ack(complete)

    async def ack(self, parcels: list[Parcel]) -> None:
        if parcels := self._close(parcels):
            with contextlib.suppress(BrokerError):  # They come again, and their claims are refused.
                await parcels[0].connection.ack([parcel.tag for parcel in parcels])

    async def requeue(self, untouched: list[Parcel]) -> None:
        """Put back, at the head of their queue, parcels of which nothing has started or been reported."""
        if parcels := self._close(untouched):
            with contextlib.suppress(BrokerError):  # A lost connection puts them back too.
                await parcels[0].connection.requeue([parcel.tag for parcel in parcels])

    def forget(self) -> None:
        """The connection is gone, and with it every open delivery."""
        self._close(list(self.parcels))

    def _close(self, parcels: list[Parcel]) -> list[Parcel]:
        still_open = [parcel for parcel in parcels if parcel in self.parcels]
        for parcel in still_open:
            del self.parcels[parcel]
            self.open[parcel.queue] -= 1
            parcel.turns = []  # They point back at it, and would wait for the cycle collector.
        return still_open
