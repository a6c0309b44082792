"""Commands about schedules."""

import time
from datetime import datetime
from typing import Annotated

from cyclopts import App, Parameter

from actorq.cli.options import AsJson, ClientOptions, checking_usage
from actorq.cli.output import as_json, print_list, relative
from actorq.cli.usage import UsageError
from actorq.model.cron import find_zone, parse_schedule
from actorq.model.errors import check_count
from actorq.model.listings import ScheduleInfo
from actorq.model.times import parse_instant

MAX_COUNT = 100_000
YEARS = range(1900, 9000)

cron = App(name="cron", help="Work with schedules.")


@cron.command(name="next")
def next_ticks(
    expression: Annotated[str, Parameter(name="EXPR", help="In quotes, such as '0 9 * * mon-fri'.")],
    /,
    *,
    after: Annotated[str | None, Parameter(help="An instant such as 2027-03-12T09:00:00Z. Default: now.")] = None,
    tz: Annotated[str, Parameter(help="The time zone, unless the expression names one.")] = "UTC",
    count: Annotated[int, Parameter(help="How many ticks to print.")] = 1,
    json: AsJson = False,
) -> None:
    """Print when a cron expression fires, one ISO 8601 instant a line. Needs no broker."""
    ticks: list[str] = []
    with checking_usage():
        check_count("--count", count, MAX_COUNT)
        instant = time.time() if after is None else parse_instant("--after", after, YEARS).timestamp()
        schedule = parse_schedule(expression, find_zone(tz))
        for _ in range(count):
            instant = schedule.next_after(instant)
            tick = datetime.fromtimestamp(instant, schedule.zone)
            if tick.year > YEARS[-1]:
                raise UsageError(f"Tick {len(ticks) + 1} is past the year {YEARS[-1]}. Lower --count.")
            ticks.append(tick.isoformat())
    print(as_json(ticks) if json else "\n".join(ticks))


@cron.command(name="list")
def list_schedules(*, common: ClientOptions = ClientOptions()) -> None:
    """List the schedules, with their last and next ticks."""
    found: list[ScheduleInfo] = []
    with common.client() as client:
        while page := client.schedules(after=found[-1].name if found else ""):
            found += page
    empty = "No worker has announced a schedule."
    print_list(found, ["task", "last", "next", "schedule"], map(_row, found), json=common.json, empty=empty)


@cron.command
def pause(task: str, /, *, common: ClientOptions = ClientOptions()) -> None:
    """Stop a task's schedule until it is resumed."""
    with common.client() as client:
        client.pause_schedule(task)
    print(as_json({"task": task, "paused": True}) if common.json else f"Paused the schedule of {task!r}.")


@cron.command
def resume(task: str, /, *, common: ClientOptions = ClientOptions()) -> None:
    """Start a paused schedule again, from its next tick."""
    with common.client() as client:
        client.resume_schedule(task)
    print(as_json({"task": task, "paused": False}) if common.json else f"Resumed the schedule of {task!r}.")


def _row(schedule: ScheduleInfo) -> tuple[str, ...]:
    upcoming = relative(schedule.next_at) if schedule.next_at else "paused" if schedule.paused else "finished"
    return schedule.name, relative(schedule.last_at) if schedule.last_at else "never", upcoming, schedule.expression
