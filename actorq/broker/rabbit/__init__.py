"""RabbitMQ, through aio-pika. Messages use its underlying aiormq channels, which are over twice as fast."""

import asyncio
import logging
import random
import time
from functools import partial

from actorq.broker.rabbit.connection import RabbitConnection
from actorq.broker.rabbit.limits import Limits
from actorq.broker.urls import Endpoint, parse_urls
from actorq.model.errors import BrokerUnreachable

# A frozen node accepts a socket and then says nothing. After this long, the next node is tried beside it.
NEXT_NODE_DELAY = 1.0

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
        untried, tries, failures = list(self._endpoints), set[asyncio.Task[RabbitConnection]](), []
        try:
            while untried or tries:
                if untried:
                    tries.add(asyncio.create_task(self._open(untried.pop(0))))
                delay = NEXT_NODE_DELAY if untried else None
                for ended in (await asyncio.wait(tries, timeout=delay, return_when=asyncio.FIRST_COMPLETED))[0]:
                    tries.remove(ended)
                    try:
                        return ended.result()
                    except BrokerUnreachable as error:
                        failures.append(str(error))
        finally:
            for spare in tries:
                spare.cancel()
                spare.add_done_callback(_close_if_open)
        causes = "; ".join(sorted(failures))
        fix = "Check that it runs and that ACTORQ_URL points to it."
        if "CERTIFICATE_VERIFY_FAILED" in causes:
            fix = "Use the host that its certificate names, and ?cafile= for a private CA."
        elif "is reached" in causes:
            fix = "Raise that limit, or run fewer processes."
        raise BrokerUnreachable(f"{causes}. {fix}")

    async def _open(self, endpoint: Endpoint) -> RabbitConnection:
        clustered = len(self._endpoints) > 1
        connection = RabbitConnection(endpoint, self._limits, partial(self._try_last, endpoint), clustered)
        await connection.open()
        self._endpoints.sort(key=lambda each: each is not endpoint)
        return connection

    def _try_last(self, endpoint: Endpoint) -> None:
        self._endpoints.sort(key=lambda each: each is endpoint)


def _close_if_open(attempt: asyncio.Task[RabbitConnection]) -> None:
    if not attempt.cancelled() and attempt.exception() is None:
        attempt.result().abandon()
