"""The dispatcher's timers. Each is stored as a `TimerFired` with its tag and its one field, if it has any."""

import msgspec
from msgspec import Struct

from actorq.wire.messages import TimerFired
from actorq.wire.tables import TIMERS
from actorq.wire.transaction import Transaction


class Timer(Struct, frozen=True, array_like=True):
    def set(self, tx: Transaction, at: float) -> None:
        """If an equal timer is set already, the earlier of the two stands."""
        tx.set_timer(" ".join(self._parts), at, TimerFired(*self._parts))

    def is_set(self, tx: Transaction) -> bool:
        key = " ".join(self._parts)
        return key in tx.timers or tx.rows(TIMERS).get(key) is not None

    @property
    def _parts(self) -> tuple[str, ...]:
        return str(self.__struct_config__.tag), *msgspec.structs.astuple(self)


class SendTick(Timer, frozen=True, tag="tick"):
    """Send the next tick, by which the silence of workers is counted."""


class Prune(Timer, frozen=True, tag="prune"):
    """Delete ended jobs that are past their retention."""


class CheckOverdue(Timer, frozen=True, tag="overdue"):
    """Send new tickets for delayed jobs whose wake is late."""


class ReleaseTask(Timer, frozen=True, tag="release"):
    """Send out the next page of the jobs that waited for a worker with this task."""

    task: str


class ReviewSweep(Timer, frozen=True, tag="sweep"):
    """Take a cancel to its next stage."""

    sweep: str


class SendMarker(Timer, frozen=True, tag="mark"):
    """Send a marker down a broker queue that may hold copies of cancelled jobs."""

    address: str


class MarkerPassed(Timer, frozen=True, tag="marker"):
    """Give up on the copies that were ahead of this marker."""

    marker: str


class FreeKey(Timer, frozen=True, tag="key"):
    """Free a unique key at the end of its window."""

    key: str


class ResendLost(Timer, frozen=True, tag="resend"):
    """Go on to the next page of a queue's lost jobs. For a ranked or a low queue, `queue` is its address."""

    queue: str


class CountCauses(Timer, frozen=True, tag="causes"):
    """Give causes to the next page of the jobs that version 0.1 left."""

    after: str


class AdvanceLine(Timer, frozen=True, tag="line"):
    """Send out the new head of a line, for which the last transaction had no room."""

    key: str


class Refill(Timer, frozen=True, tag="refill"):
    """Go on to the next page of the jobs that a backlog's window has room for."""

    backlog: str


class Unwind(Timer, frozen=True, tag="unwind"):
    """Go on cancelling the children of a durable function that has ended, or erasing its steps."""

    log: str


class EraseCopies(Timer, frozen=True, tag="copies"):
    """Erase what the other steps of a graph have from those that were purged."""

    group: str


class EraseErrors(Timer, frozen=True, tag="errors"):
    """Erase the errors of purged members from the callbacks of their batch or graph."""

    group: str


AnyTimer = (
    Unwind
    | EraseCopies
    | EraseErrors
    | SendTick
    | Prune
    | CheckOverdue
    | ReleaseTask
    | ReviewSweep
    | SendMarker
    | MarkerPassed
    | FreeKey
    | ResendLost
    | AdvanceLine
    | Refill
    | CountCauses
)


def read(fired: TimerFired) -> AnyTimer:
    timer: AnyTimer = msgspec.convert((fired.name, fired.subject), AnyTimer)
    return timer
