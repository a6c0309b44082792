"""Commands about schedules."""

import sys
import time
from datetime import datetime
from typing import Annotated, Any

from cyclopts import App, Parameter

from actorq.cli.enqueue import checked_arguments
from actorq.cli.options import AsJson, ClientOptions, ExtraTags, OtherQueue, checking_usage
from actorq.cli.output import as_json, print_list, relative
from actorq.cli.usage import UsageError
from actorq.client.request import Request
from actorq.client.schedules import put_schedule
from actorq.client.sync import run_blocking
from actorq.model.cron import find_zone, parse_schedule
from actorq.model.errors import ConfigError, check_count
from actorq.model.listings import ScheduleInfo
from actorq.model.names import check_name
from actorq.model.options import MAX_LISTED, Options
from actorq.model.schedules import Cron, Missed, check_schedule_id
from actorq.model.times import parse_instant

MAX_COUNT = 100_000
YEARS = range(1900, 9000)

Expression = Annotated[str, Parameter(name="EXPR", help="In quotes, such as '0 9 * * mon-fri'.")]
ScheduleId = Annotated[str, Parameter(name="ID", help="A schedule's id, which for one in code is its task's name.")]

cron = App(name="cron", help="Work with schedules.")


@cron.command(name="next")
def next_ticks(
    expression: Expression,
    /,
    *,
    after: Annotated[str | None, Parameter(help="A time such as 2027-03-12T09:00:00Z. Default: now.")] = None,
    tz: Annotated[str, Parameter(help="The time zone, unless the expression names one.")] = "UTC",
    count: Annotated[int, Parameter(help="How many ticks to print.")] = 1,
    json: AsJson = False,
) -> None:
    """Print when a cron expression fires, one ISO 8601 time a line. Needs no broker."""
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
def list_schedules(
    *,
    after: Annotated[str, Parameter(help="Start after this id.")] = "",
    limit: Annotated[int | None, Parameter(help="List no more than this many. Default: all.")] = None,
    common: ClientOptions = ClientOptions(),
) -> None:
    """List the schedules in order of id, with their last and next ticks."""
    with checking_usage():
        most = sys.maxsize if limit is None else check_count("--limit", limit, sys.maxsize)
    found: list[ScheduleInfo] = []
    with common.client() as client:
        while len(found) < most and (page := client.schedules(after=after, limit=min(most - len(found), MAX_LISTED))):
            found += page
            after = page[-1].name
    headings, rows = ["id", "task", "last", "next", "schedule"], list(map(_row, found))
    if all(each.in_code for each in found):  # Their ids are their tasks.
        headings, rows = headings[1:], [row[1:] for row in rows]
    print_list(found, headings, rows, json=common.json, empty="There are no schedules.")


@cron.command
def add(
    id: Annotated[str, Parameter(help="Any text but a task's name, such as digest:7.")],
    task: str,
    expression: Expression,
    arguments: Annotated[str, Parameter(name="JSON", help="An object with a key for each parameter.")] = "{}",
    /,
    *,
    missed: Annotated[Missed, Parameter(help="What to run for ticks that an outage missed.")] = "once",
    overlap: Annotated[bool, Parameter(help="Make a job even while the last one has not ended.")] = False,
    max_runs: Annotated[int, Parameter(help="Stop after this many successes.")] = 0,
    until: Annotated[str | None, Parameter(help="No tick comes after this time.")] = None,
    tag: ExtraTags = None,
    queue: OtherQueue = None,
    common: ClientOptions = ClientOptions(),
) -> None:
    """Make a schedule that runs a task, or replace the one with this id."""
    with common.client() as client:
        with checking_usage():
            check_schedule_id(id)
            end = None if until is None else parse_instant("--until", until, YEARS)
            rule = Cron(expression, missed=missed, overlap=overlap, max_runs=max_runs, until=end)
            options = Options().updated({"queue": queue, "tags": tag})
            args = checked_arguments("JSON", arguments, client.max_bytes)
            call: Request[Any] = Request(check_name("task name", task), args, options, by_name=True)
        change = run_blocking(put_schedule(client.transport(), client.job_maker(), id, call, rule))
    if not change.task_is_known:
        print(f"No worker has announced a task {task!r}. Its jobs wait an hour for one that does.", file=sys.stderr)
    verb = "Replaced" if change.existed else "Added"
    print(as_json({"id": id, "replaced": change.existed}) if common.json else f"{verb} the schedule {id!r}.")


@cron.command
def remove(id: str, /, *, common: ClientOptions = ClientOptions()) -> None:
    """Remove a schedule that was made at run time. Jobs of its earlier ticks go on."""
    with common.client() as client:
        if not client.unschedule(id):
            raise ConfigError(f"There is no schedule {id!r}. `actorq cron list` shows them.")
    print(as_json({"id": id, "removed": True}) if common.json else f"Removed the schedule {id!r}.")


@cron.command
def pause(task: ScheduleId, /, *, common: ClientOptions = ClientOptions()) -> None:
    """Stop a schedule until it is resumed."""
    with common.client() as client:
        client.pause_schedule(task)
    print(as_json({"task": task, "paused": True}) if common.json else f"Paused the schedule of {task!r}.")


@cron.command
def resume(task: ScheduleId, /, *, common: ClientOptions = ClientOptions()) -> None:
    """Start a paused schedule again, from its next tick."""
    with common.client() as client:
        client.resume_schedule(task)
    print(as_json({"task": task, "paused": False}) if common.json else f"Resumed the schedule of {task!r}.")


def _row(schedule: ScheduleInfo) -> tuple[str, ...]:
    upcoming = relative(schedule.next_at) if schedule.next_at else "paused" if schedule.paused else "finished"
    last = relative(schedule.last_at) if schedule.last_at else "never"
    if schedule.skipped_since:
        last = f"skipped since {relative(schedule.skipped_since)}"
    return schedule.name, schedule.task or schedule.name, last, upcoming, schedule.expression
