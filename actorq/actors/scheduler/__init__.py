"""The scheduler wakes jobs when they are due, and ticks schedules."""

from actorq.actors.scheduler import cron
from actorq.actors.scheduler.ladder import climb
from actorq.actors.scheduler.tables import SCHEDULES, TABLES
from actorq.wire.addresses import SCHEDULER
from actorq.wire.cron import AnswerChange, DropSchedule, ListSchedules, PauseSchedule, SetSchedule, TicksSkipped
from actorq.wire.listings import RankSchedules
from actorq.wire.messages import Message, Question, Ticket, TimerFired
from actorq.wire.transaction import Actor, Transaction

COMMIT_INTERVAL = 0.015


def scheduler() -> Actor:
    return Actor(SCHEDULER, decide, TABLES, __name__, gather_after=gather_after)


def gather_after(messages: list[Message]) -> float:
    """Pause unless somebody waits for an answer. Jobs that fall due close together then share their commits."""
    return 0.0 if any(isinstance(each, Question) for each in messages) else COMMIT_INTERVAL


def decide(tx: Transaction, messages: list[Message]) -> None:
    tx.rows(SCHEDULES).load(each.subject for each in messages if type(each) is TimerFired)
    tx.rows(SCHEDULES).load(
        each.task for each in messages if isinstance(each, SetSchedule | DropSchedule | TicksSkipped)
    )
    for message in messages:
        match message:
            case Ticket():
                climb(tx, message)
            case TimerFired(name="cron"):
                cron.tick(tx, message.subject)
            case SetSchedule():
                cron.set_schedule(tx, message)
            case DropSchedule():
                cron.drop(tx, message)
            case AnswerChange():
                tx.answer(message, message.change)
            case PauseSchedule():
                cron.pause(tx, message)
            case ListSchedules():
                cron.list_schedules(tx, message)
            case RankSchedules():
                tx.answer(message, cron.rank_schedules(tx, message))
            case TicksSkipped():
                cron.note_skips(tx, message)
            case _:
                tx.set_aside(message)
