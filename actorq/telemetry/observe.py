"""Makes one of actorq's own processes observable, as far as its options and environment ask."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from actorq.model.errors import ConfigError, MissingExtra
from actorq.telemetry.environment import exporter_names, exporting
from actorq.telemetry.metrics import READY
from actorq.telemetry.readings import Reading, Subject


class Listen(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Listen":
        host, colon, port = text.rpartition(":")
        if not (colon and port.isdecimal() and len(port) <= 5 and int(port) < 65536 and host.isascii()):
            raise ConfigError(f"--http must be HOST:PORT, such as 0.0.0.0:9464, or :PORT for loopback, not {text!r}.")
        return cls(host.strip("[]") or "127.0.0.1", int(port))


class Process:
    """It is ready when all of its parts are."""

    def __init__(self, parts: Sequence[Subject]) -> None:
        self._parts = parts

    def trouble(self) -> str:
        return " ".join(filter(None, (part.trouble() for part in self._parts)))

    async def measure(self) -> list[Reading]:
        measured = await asyncio.gather(*(part.measure() for part in self._parts))
        return [Reading(READY, {}, int(not self.trouble())), *(reading for each in measured for reading in each)]


async def observe(work: Callable[[], Awaitable[object]], role: str, listen: Listen | None, *parts: Subject) -> None:
    process = Process(parts)
    async with contextlib.AsyncExitStack() as stack:
        if (sdk := stack.enter_context(exporting(role))) and exporter_names("metrics"):
            from actorq.telemetry.pushing import Pusher

            await stack.enter_async_context(Pusher(sdk, process).running())
        if listen:
            with MissingExtra.guard("telemetry"):
                from actorq.telemetry.probes import serving
            stack.enter_context(serving(*listen, process))
        await work()
