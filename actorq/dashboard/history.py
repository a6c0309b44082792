"""The totals of the last hour, for the charts."""

import contextlib
import time
from collections.abc import Iterable
from typing import NamedTuple

from actorq.client.client import Client
from actorq.client.queries import list_queues
from actorq.client.transport import Started, Transport
from actorq.model.errors import ActorqError, ConfigError
from actorq.model.status import STATES, QueueStats, State
from actorq.wire.addresses import DISPATCHER

INTERVAL = 2.0
LONGEST = 3600


class Sample(NamedTuple):
    at: float
    totals: dict[State, int]


def totals(queues: Iterable[QueueStats]) -> dict[State, int]:
    queues = list(queues)
    return {state: sum(getattr(queue, state) for queue in queues) for state in STATES}


class History:
    """Samples the totals on the client's I/O thread. Any thread can stop it, or read `samples`, which is immutable."""

    def __init__(self, client: Client) -> None:
        self.samples: tuple[Sample, ...] = ()
        self._client = client
        self._sampling: Started[None] | None = None

    def ensure_sampling(self) -> None:
        if self._sampling is None:
            with contextlib.suppress(ConfigError):  # The pages tell of a bad URL.
                transport = self._client.transport()
                self._sampling = transport.start(self._sample(transport))

    def stop(self) -> None:
        if self._sampling is not None:
            self._sampling.cancel()
            self._sampling = None

    async def _sample(self, transport: Transport) -> None:
        while True:
            with contextlib.suppress(ActorqError):  # An outage leaves a gap.
                if (await transport.depth(DISPATCHER)).consumers:  # Or questions would pile up.
                    counts = totals(queue.stats for queue in await list_queues(transport))
                    self.samples = (*self.samples, Sample(time.time(), counts))[-int(LONGEST / INTERVAL) :]
            await transport.sleep(INTERVAL)
