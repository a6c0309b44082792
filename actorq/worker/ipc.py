"""What a supervisor and its worker processes say to each other."""

import msgspec
from msgspec import Struct

from actorq.telemetry.tally import Tally
from actorq.worker.settings import WorkerSettings

# To the process


class Begin(Struct, tag=True):
    settings: WorkerSettings
    name: str


class Stop(Struct, tag=True):
    """With an infinite grace, the process is only being replaced."""

    grace: float


# To the supervisor


class Ready(Struct, tag=True):
    """The app is imported and its lifespan entered."""

    queues: list[str]
    longest_cleanup: float


class Retiring(Struct, tag=True):
    """The process wants a successor. Unless it has `stopped` taking jobs, it goes on until it is told to stop."""

    reason: str
    stopped: bool


class Unconfirmed(Struct, tag=True):
    """More encoded messages to send to the dispatcher once the process is dead. With none, the earlier ones arrived."""

    messages: list[bytes]


class Leaving(Struct, tag=True):
    """The process ends on purpose."""

    found_empty: bool


# A `Tally` has the turns that have ended since the last.
IpcMessage = Begin | Stop | Ready | Retiring | Unconfirmed | Leaving | Tally

decode_ipc = msgspec.msgpack.Decoder[IpcMessage](IpcMessage).decode
