"""The scheduler wakes jobs when they are due, and ticks schedules."""

from actorq.actors.scheduler import cron
from actorq.actors.scheduler.ladder import climb
from actorq.actors.scheduler.tables import SCHEDULES, TABLES
from actorq.wire.addresses import SCHEDULER
from actorq.wire.cron import ListSchedules, PauseSchedule, SetSchedule
from actorq.wire.messages import Chore, Message, Ticket
from actorq.wire.step import Actor, Step


def scheduler() -> Actor:
    return Actor(SCHEDULER, decide, TABLES, __name__)


def decide(step: Step, messages: list[Message]) -> None:
    step.rows(SCHEDULES).load(each.subject for each in messages if type(each) is Chore)
    step.rows(SCHEDULES).load(each.task for each in messages if type(each) is SetSchedule)
    for message in messages:
        match message:
            case Ticket():
                climb(step, message)
            case Chore(name="cron"):
                cron.tick(step, message.subject)
            case SetSchedule():
                cron.set_schedule(step, message)
            case PauseSchedule():
                cron.pause(step, message)
            case ListSchedules():
                cron.list_schedules(step, message)
            case _:
                step.set_aside(message)
