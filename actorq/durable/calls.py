"""Child jobs, whose results the parent waits for without holding a slot."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from actorq.client.request import Request
from actorq.client.sync import complete
from actorq.durable.run import Run, run_for_wait
from actorq.durable.suspension import Wait
from actorq.model.errors import ConfigError, JobFailed
from actorq.model.status import JobStatus
from actorq.model.steps import Awaited, SavedStep
from actorq.sdk.task import Call
from actorq.wire.codec import encode

T = TypeVar("T")

# Children are sent this many at a time, so that they do not all sit in memory as messages.
CHUNK = 1000


async def call(child: Request[T], /) -> T:
    """Run a call as a child job, and give its result. Raises JobFailed unless it ends as done."""
    return (await _call_all("call", [child], blocking=False))[0]


def call_sync(child: Request[T], /) -> T:
    return complete(_call_all("call", [child], blocking=True))[0]


async def call_all(children: Iterable[Request[T]], /) -> list[T]:
    """Run calls as child jobs, and give their results in order. Once all have ended, the first failure raises."""
    return await _call_all("call_all", children, blocking=False)


def call_all_sync(children: Iterable[Request[T]], /) -> list[T]:
    return complete(_call_all("call_all", children, blocking=True))


async def _call_all(function: str, given: Iterable[Request[T]], *, blocking: bool) -> list[T]:
    run = run_for_wait(function)
    requests = [_check(function, each) for each in given]
    if not requests:
        return []
    with run.suspension.working():
        await run.start(blocking=blocking)
        children = await _start(run, requests, blocking)
        while waiting := [child for child in children if child.state == "waiting"]:
            one = f"child job {waiting[0].job} ({waiting[0].name})"
            reason = f"it waits for {one if len(children) == 1 else f'{len(children):,} child jobs'}"
            groups = tuple({child.group for child in waiting})
            await run.suspension.park(Wait(reason, awaited=Awaited(groups=groups)), blocking=blocking)
            await run.load(blocking=blocking)
        if failed := [child for child in children if child.state == "failed"]:
            run.note_raised(failed, error := JobFailed(msgspec.msgpack.decode(failed[0].value, type=JobStatus)))
            raise error
        return [_read_result(run, request, child) for request, child in zip(requests, children, strict=True)]


async def _start(run: Run, requests: list[Request[T]], blocking: bool) -> list[SavedStep]:
    """Gives a step for each request, and starts those that have none yet."""
    maker, children, group, unsent = run.app.job_maker(), [], 0, 0
    for request in requests:
        schema = request.definition.schema if isinstance(request, Call) else None
        arguments = run.saved.describe("call", request.name, request.args, request.hints, schema)
        site, child = run.find("call", request.name, arguments)
        if child is None:
            job = maker.make_job(request, run.now())
            with run.lock:
                child = run.new_step(site)
                child.state, child.job, child.group = "waiting", job.id, (group := group or child.number)
                run.children[child.number] = child
                run.save(child, encode(job))
            if (unsent := unsent + 1) == CHUNK:
                await run.flush(blocking=blocking)
                unsent = 0
        children.append(child)
    if unsent:
        await run.flush(blocking=blocking)
    return children


def _check(function: str, request: Request[T]) -> Request[T]:
    if not isinstance(request, Request):
        raise ConfigError(f"durable.{function}() takes calls made with bind(...), not {type(request).__name__}.")
    if request.options.id:
        raise ConfigError(
            f"A call of {request.name} has id=, but a child job gets its id from its parent. Leave it out."
        )
    return request


def _read_result(run: Run, request: Request[Any], child: SavedStep) -> Any:
    if isinstance(request, Call):
        return run.saved.read_result(child, request.definition.schema)
    return run.app.read_result(child.value, child.hints)
