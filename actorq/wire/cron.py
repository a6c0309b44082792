"""Messages about schedules."""

from actorq.model.schedules import CronRule
from actorq.wire.messages import Message, Question

# A tick that reaches the dispatcher later than this was missed, whichever actor was away.
MISSED_AFTER = 10.0

# From the dispatcher to the scheduler


class SetSchedule(Message, tag=110):
    """Without a `rule` the task has no schedule. The highest `version` stands."""

    task: str
    version: int
    rule: CronRule | None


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


# From a client to the scheduler


class ListSchedules(Question, tag=112):
    """Answered with `ScheduleInfo`, in order of name."""

    after: str
    limit: int


class PauseSchedule(Question, tag=113):
    """Answered with whether there is such a schedule."""

    task: str
    paused: bool
