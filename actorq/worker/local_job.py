"""A turn while it is in this process, and the delivery that brought it."""

import math
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from actorq.broker.port import Connection
from actorq.sdk.current import Attempt, Interruption
from actorq.wire.codec import job_of
from actorq.wire.gates import Permit
from actorq.wire.messages import Message, Turn, Unreadable
from actorq.worker.compiled_task import CompiledTask
from actorq.worker.request_batcher import Asked

# Where an attempt runs: on the jobs' event loop, in a thread, or in a child process.
Place = Literal["loop", "thread", "child"]


class Parcel(Struct, eq=False):
    """A delivery that is not settled. `unreported` counts its turns that no confirmed report speaks for."""

    connection: Connection
    tag: int
    queue: str
    received_at: float
    turns: list["LocalJob"]
    unreported: int = 0


class LocalJob(Attempt, kw_only=True, gc=False):
    """Times are monotonic here. Both threads use it, and each field has one writer at a time.

    The cycle collector would spend a fifth of a short job on these, so it is not shown them. Whatever leads back
    here must therefore be cleared by hand: the parcel's turns, the error and the arguments.
    """

    compiled: CompiledTask | None = None
    place: Place = "loop"
    received_at: float = 0.0
    # Until a confirmed report speaks for this turn.
    parcel: Parcel | None = None
    repeat: bool = False
    must_claim: bool = False
    # It is unique or has gates, so there may be something to ask before it starts.
    guarded: bool = False
    lease_ahead: Asked[bool] | None = None
    leased_at: float = 0.0
    # A request for its permit that was made before a slot took it.
    wish_ahead: Asked[Permit] | None = None
    # When its permit lets it start. These two follow the wall clock, which the coordinator may share.
    start_at: float = math.inf
    start_by: float = math.inf
    # How often its slot has asked for a permit. It asks again for one that came too late.
    requests: int = 0
    # What the dispatcher has been told. From the first word on, only a verdict may end the matter.
    told: Literal["nothing", "held", "running"] = "nothing"
    # When a lease last went into a report, and the progress that it had.
    reported_at: float = 0.0
    reported_progress: tuple[int, int] | None = None
    stage: Literal["waiting", "taken", "running", "calling back", "over"] = "waiting"
    began: float = 0.0
    limit: float = 0.0
    interrupted_at: float = 0.0
    stop: Callable[["LocalJob"], None] | None = None

    @property
    def is_sensitive(self) -> bool:
        """Whether it must not go on in a process that is cut off."""
        return self.guarded or bool(self.turn.stamps)

    def interrupt(self, why: Interruption, now: float) -> None:
        if self.interruption is None:
            self.interruption, self.interrupted_at = why, now
            if self.stop is not None:
                self.stop(self)


def hold(compiled_tasks: dict[str, CompiledTask], turn: Message, queue: str) -> LocalJob | Unreadable:
    if isinstance(job := job_of(turn, queue), Unreadable):
        return job
    assert type(turn) is Turn
    local = LocalJob(job, turn, queue)
    local.must_claim = turn.start_mode != "none"
    if compiled := compiled_tasks.get(job.task):
        local.compiled = compiled
        local.guarded = turn.unique or bool(compiled.definition.gates)
        if compiled.definition.in_process or turn.start_mode == "isolate":
            local.place = "child"
        elif not compiled.on_loop:
            local.place = "thread"
    return local
