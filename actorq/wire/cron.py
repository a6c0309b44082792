"""Messages about schedules. Where one has a `task`, that names the schedule: for one made at run time, by its id."""

from msgspec import Struct

from actorq.model.schedules import CronRule
from actorq.wire.messages import Message, Question

# A tick that reaches the dispatcher later than this was missed, whichever actor was away.
MISSED_AFTER = 10.0

# From a client to the dispatcher


class ScheduleChange(Struct, array_like=True):
    existed: bool = False
    task_is_known: bool = True
    refusal: str = ""


class PutSchedule(Question, tag=160):
    """Makes or replaces a schedule. `job` is the model of its ticks' jobs. Answered with a `ScheduleChange`."""

    id: str
    rule: CronRule
    job: bytes


class RemoveSchedule(Question, tag=161):
    """Answered with a `ScheduleChange`."""

    id: str


# From the dispatcher to the scheduler


class SetSchedule(Message, tag=110):
    """Without a `rule` the task has no schedule. The highest `version` stands."""

    task: str
    version: int
    rule: CronRule | None
    # For a schedule made at run time, the task that it runs.
    runs: str = ""


class DropSchedule(Message, tag=162):
    """Removes a schedule that was made at run time, unless it has a higher `version`."""

    task: str
    version: int


class AnswerChange(Question, tag=163):
    """The scheduler gives the dispatcher's answer, so that the client's next listing or pause finds the change."""

    change: ScheduleChange


class TicksSkipped(Message, tag=176):
    """From the tick `at` on, none has made a job because `job` had not ended. With no `job`, that tick made one."""

    task: str
    at: float
    job: str


# From the scheduler to the dispatcher


class Fire(Message, tag=111):
    task: str
    at: float
    rule: CronRule
    in_code: bool = True


# From a client to the scheduler


class ListSchedules(Question, tag=112):
    """Answered with `ScheduleInfo`, in order of name."""

    after: str
    limit: int


class PauseSchedule(Question, tag=113):
    """Answered with whether there is such a schedule."""

    task: str
    paused: bool
