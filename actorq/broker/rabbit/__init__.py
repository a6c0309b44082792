"""RabbitMQ, through aio-pika. Messages use its underlying aiormq channels, which are over twice as fast."""

import logging
import random
import time
from functools import partial

from actorq.broker.rabbit.connection import RabbitConnection
from actorq.broker.rabbit.limits import Limits
from actorq.broker.urls import Endpoint, parse_urls
from actorq.model.errors import BrokerUnreachable

# actorq reports each failure once, in its own words. Without a handler Python would print theirs as well.
for _library in ("aiormq", "aio_pika"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class RabbitBroker:
    """The nodes of one broker, in random order so that processes spread over them. One that fails goes last."""

    now = staticmethod(time.time)

    def __init__(self, urls: str) -> None:
        self._endpoints = parse_urls(urls)
        random.SystemRandom().shuffle(self._endpoints)  # The application may have seeded `random`.
        self._limits = Limits()

    async def connect(self) -> RabbitConnection:
        """Connect to the first node that accepts."""
        failures, clustered = [], len(self._endpoints) > 1
        for endpoint in list(self._endpoints):
            connection = RabbitConnection(endpoint, self._limits, partial(self._try_last, endpoint), clustered)
            try:
                await connection.open()
            except BrokerUnreachable as error:
                failures.append(str(error))
            else:
                return connection
        causes = "; ".join(sorted(failures))
        fix = "Check that it runs and that ACTORQ_URL points to it."
        if "CERTIFICATE_VERIFY_FAILED" in causes:
            fix = "Use the host that its certificate names, and ?cafile= for a private CA."
        elif "is reached" in causes:
            fix = "Raise that limit, or run fewer processes."
        raise BrokerUnreachable(f"{causes}. {fix}")

    def _try_last(self, endpoint: Endpoint) -> None:
        self._endpoints.sort(key=lambda each: each is endpoint)
