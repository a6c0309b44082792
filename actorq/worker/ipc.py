"""What a supervisor and its worker processes say to each other."""

import contextlib
from multiprocessing.connection import Connection

import msgspec
from msgspec import Struct

from actorq.telemetry.tally import Tally
from actorq.wire.codec import encode
from actorq.wire.messages import Verdict
from actorq.worker.settings import WorkerSettings


class Begin(Struct, tag=True):
    settings: WorkerSettings
    name: str


class Stop(Struct, tag=True):
    grace: float


class Ready(Struct, tag=True):
    """The app is imported and its lifespan entered."""


class Retiring(Struct, tag=True):
    """The process takes no more work, and wants a successor now."""


class Leaving(Struct, tag=True):
    """The process ends on purpose. Its `verdicts` may be reported once it is dead."""

    verdicts: list[Verdict]
    found_empty: bool


# A `Tally` has the turns that have ended since the last.
IpcMessage = Tally | Begin | Stop | Ready | Retiring | Leaving

decode_ipc = msgspec.msgpack.Decoder[IpcMessage](IpcMessage).decode


def send(listener: Connection, message: IpcMessage) -> None:
    with contextlib.suppress(OSError):  # It has died, which its side of the socket shows.
        listener.send_bytes(encode(message))
