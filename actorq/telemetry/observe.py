"""Makes one of actorq's own processes observable, as far as its options and environment ask."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from actorq.model.errors import ConfigError, MissingExtra
from actorq.telemetry.environment import exporter_names
from actorq.telemetry.metrics import READY
from actorq.telemetry.readings import Reading, Subject

if TYPE_CHECKING:
    from actorq.telemetry.sdk import Sdk

log = logging.getLogger("actorq")


@contextlib.contextmanager
def exporting(role: str) -> Iterator["Sdk | None"]:
    """Export traces and metrics during the block. Import the user's code first, since a provider is set only once."""
    sdk = _set_up(role)
    with contextlib.closing(sdk) if sdk else contextlib.nullcontext():
        yield sdk


def _set_up(role: str) -> "Sdk | None":
    """Set up the SDK, if any exporter is wanted. A failure is only a warning, as OpenTelemetry prescribes."""
    if not (exporter_names("traces") or exporter_names("metrics")):
        return None
    try:
        from actorq.telemetry.sdk import Sdk

        return Sdk(role)
    except ImportError:
        log.warning("OTEL_* variables are set, but nothing is exported. Install actorq[telemetry].")
    except Exception as error:  # Exporters raise what they like, and their messages can quote credentials.
        log.warning("Cannot set up OpenTelemetry (%s). Check the OTEL_* variables.", type(error).__name__)
    return None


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
    """A whole process, as probes see it. It is ready when all of its parts are."""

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
