"""Faults that nobody injected: spells in which the machine or the broker stood still."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Iterator

import aio_pika

from chaos.records import BROKER, MACHINE, Fault, Journal

# The libraries would log each connection that a fault ends.
for _library in ("aiormq", "aio_pika"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

INTERVAL = 0.25
LONGEST = {BROKER: 1.0, MACHINE: 0.5}
_ARGUMENTS = {"x-queue-type": "quorum", "x-max-length": 1}


async def _connect(url: str) -> aio_pika.Connection:
    connection = aio_pika.Connection(aio_pika.connection.make_url(url))
    try:
        await connection.connect()
    except BaseException:
        await connection.close()  # Or its finaliser would warn.
        raise
    return connection


@contextlib.contextmanager
def watching(url: str, queue: str, journal: Journal) -> Iterator[None]:
    @contextlib.contextmanager
    def timed(target: str, expected: float = 0) -> Iterator[None]:
        began = time.monotonic() + expected
        yield
        if (ended := time.monotonic()) - began > LONGEST[target]:
            journal.write(Fault("stall", (target,), began, ended))

    async def publish() -> None:
        while True:
            with contextlib.suppress(OSError, aio_pika.AMQPException, aio_pika.exceptions.ChannelInvalidStateError):
                async with await _connect(url) as connection:
                    channel = await connection.channel()
                    await channel.declare_queue(queue, durable=True, arguments=_ARGUMENTS)
                    while True:
                        with timed(BROKER):
                            await channel.default_exchange.publish(aio_pika.Message(b""), queue)
                        await asyncio.sleep(INTERVAL)
            await asyncio.sleep(INTERVAL)

    async def watch() -> None:
        publishing = asyncio.create_task(publish())
        while not over.is_set():
            with timed(MACHINE, INTERVAL):
                await asyncio.sleep(INTERVAL)
        publishing.cancel()

    over = threading.Event()
    threading.Thread(target=lambda: asyncio.run(watch()), daemon=True).start()
    try:
        yield
    finally:
        over.set()
