"""Makes and removes schedules at run time."""

from functools import partial
from typing import Any

from actorq.client.request import JobMaker, Request
from actorq.client.transport import MakeQuestion, Transport
from actorq.model.errors import ActorUnavailable, ConfigError
from actorq.model.schedules import Cron, CronRule, check_schedule_id, names_a_task
from actorq.wire.addresses import DISPATCHER, SCHEDULER
from actorq.wire.codec import encode
from actorq.wire.cron import PutSchedule, RemoveSchedule, ScheduleChange
from actorq.wire.messages import Ping

MAX_EXPRESSION_CHARS = 1000


async def put_schedule(
    transport: Transport, maker: JobMaker, id: str, call: Request[Any], cron: str | Cron
) -> ScheduleChange:
    id, rule = check_schedule_id(id), _rule(cron)
    if not isinstance(call, Request):
        raise ConfigError(
            f"A schedule takes one call, as in task.bind(...), not a {type(call).__name__}. "
            "For a workflow, schedule a task that enqueues it."
        )
    if call.options.id or call.options.at or call.options.deadline:
        raise ConfigError(
            "Each tick has its own id and time, so a schedule's call takes no id, no at, and a deadline only as a "
            "duration. To end the schedule at an instant, use Cron(..., until=...)."
        )
    if id == call.name:
        raise ConfigError(names_a_task(id))
    # It is made at time 0, so that its due time and deadline count from each tick.
    job = maker.make_job(call.as_by_name(), 0.0, id)
    job.trace, job.inherited, job.parent = None, None, ""
    return await _change(transport, partial(PutSchedule, id=id, rule=rule, job=encode(job)))


async def remove_schedule(transport: Transport, id: str) -> bool:
    """Remove a schedule that was made at run time, and say whether there was one. Jobs of its earlier ticks go on."""
    return (await _change(transport, partial(RemoveSchedule, id=check_schedule_id(id)))).existed


def _rule(cron: str | Cron) -> CronRule:
    cron = cron if isinstance(cron, Cron) else Cron(cron)
    if cron.args:
        raise ConfigError("This schedule's arguments go in its call, as in task.bind(...), and not in Cron(args=...).")
    if (length := len(cron.rule.expression)) > MAX_EXPRESSION_CHARS:
        raise ConfigError(f"A cron expression may have {MAX_EXPRESSION_CHARS:,} characters, not {length:,}.")
    return cron.rule


async def _change(transport: Transport, question: MakeQuestion) -> ScheduleChange:
    try:
        try:
            change: ScheduleChange = await transport.ask(DISPATCHER, question, ScheduleChange)
        except ActorUnavailable:
            await transport.ask(SCHEDULER, Ping, None, if_running=True)  # It gives the answer, so it may be the cause.
            raise
    except ActorUnavailable as error:
        error.add_note("The change is queued, and takes effect when that actor gets to it. It is safe to repeat.")
        raise
    if change.refusal:
        raise ConfigError(change.refusal)
    return change
