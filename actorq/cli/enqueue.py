"""The command that enqueues jobs by name."""

import contextlib
import io
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Annotated, Any

import msgspec
from cyclopts import Parameter

from actorq.cli.options import ClientOptions, Delay, Duration, ExtraTags, OtherQueue, checking_usage, duration
from actorq.cli.output import as_json, print_error
from actorq.cli.usage import UsageError
from actorq.client.client import SyncClient
from actorq.client.job import SyncJob
from actorq.client.request import Request
from actorq.client.sync import run_blocking
from actorq.model import values
from actorq.model.errors import ActorqError, ActorUnavailable, JobFailed, ResultTimeout
from actorq.model.ids import new_id
from actorq.model.names import check_name
from actorq.model.options import Options
from actorq.telemetry.observe import exporting
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Inquire
from actorq.wire.record import Record

# How often a wait for a job asks what holds it up, and how long it waits for the answer.
CHECK_INTERVAL = 2.0
CHECK_TIMEOUT = 2.0


def enqueue(
    task: Annotated[str, Parameter(help="The task's name.")],
    arguments: Annotated[
        str | None, Parameter(name="JSON", help="An object with a key for each parameter, or - to read JSON lines.")
    ] = None,
    /,
    *,
    delay: Delay = "0",
    tag: ExtraTags = None,
    queue: OtherQueue = None,
    id: Annotated[str | None, Parameter(help="The job's id. Enqueueing the same id again adds nothing.")] = None,
    timeout: Annotated[Duration | None, Parameter(help="For each attempt, instead of the task's own.")] = None,
    order_by: Annotated[str | None, Parameter(help="An order key, instead of the task's own.")] = None,
    fair_by: Annotated[str | None, Parameter(help="A fairness key, instead of the task's own.")] = None,
    weight: Annotated[int | None, Parameter(help="How many turns its fairness key gets for another's one.")] = None,
    priority: Annotated[int | None, Parameter(help="From -100 to 100. Higher goes first.")] = None,
    wait: Annotated[bool, Parameter(help="Wait for the job to end, and print its result after the id.")] = False,
    common: ClientOptions = ClientOptions(),
) -> None:
    with checking_usage():
        check_name("task name", task)
        options = Options().updated({"delay": duration("--delay", delay), "queue": queue, "id": id, "tags": tag})
        options = options.updated({"order_by": order_by, "fair_by": fair_by, "weight": weight, "priority": priority})
        if timeout is not None:
            options = options.updated({"timeout": duration("--timeout", timeout)})
    many = arguments == "-" or (arguments is None and _is_piped())
    with common.client() as client, tempfile.TemporaryFile() as checked, tempfile.TemporaryFile("w+") as ids:
        # Every line is checked before any is sent, so that bad input changes nothing.
        lines = _lines(client.max_bytes) if many else [("JSON", "{}" if arguments is None else arguments)]
        count = sum(
            checked.write(checked_arguments(place, line, client.max_bytes) + b"\n") > 0 for place, line in lines
        )
        if not count and arguments is None:
            raise UsageError("Standard input has no JSON lines. For one job without arguments, pass '{}'.")
        if count > 1 and id:
            raise UsageError("--id names one job, but standard input has several.")
        checked.seek(0)
        with exporting("cli"):
            client.enqueue_many(_requests(task, options, checked, ids))
        ids.seek(0)
        _report(client, (line.rstrip("\n") for line in ids), wait, common.json)


def _is_piped() -> bool:
    return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _lines(limit: int) -> Iterator[tuple[str, str]]:
    text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
    try:
        for number, line in enumerate(iter(lambda: text.readline(2 * limit), ""), 1):
            if line.strip():
                yield f"Line {number}", line
    except UnicodeDecodeError:
        raise UsageError("Standard input is not UTF-8. Save it with that encoding.") from None


def checked_arguments(place: str, line: str, limit: int) -> bytes:
    """The arguments as they were written, so that no number is rounded, on one line."""
    try:
        written = line.removesuffix("\n").encode()
        if len(written) > limit:
            raise UsageError(values.too_large(place, len(written), limit))
        msgspec.json.decode(values.check_depth(written), type=dict[str, Any])
    except values.CODEC_ERRORS as error:
        raise UsageError(f'{place} must be an object such as {{"user_id": 7}}, one to a line: {error}.') from None
    return msgspec.json.format(written, indent=-1)


def _requests(task: str, options: Options, checked: IO[bytes], ids: IO[str]) -> Iterator[Request[Any]]:
    for line in checked:
        job_id = options.id or new_id()
        ids.write(f"{job_id}\n")
        yield Request(task, line[:-1], msgspec.structs.replace(options, id=job_id), by_name=True)


def _report(client: SyncClient, ids: Iterator[str], wait: bool, json: bool) -> None:
    failure = None
    printed = {""}
    for number, job_id in enumerate(ids):
        if not json:
            print(job_id, flush=wait)
        if number == 0:  # They all have the same task.
            _explain_wait(client, job_id, printed, wait)
        if wait:
            try:
                result = _await_result(client, job_id, printed)
                print(as_json({"id": job_id, "state": "done", "result": result} if json else result))
            except JobFailed as error:
                failure = failure or error
                if json:
                    print(as_json({"id": job_id, "state": error.status.state, "error": error.status.explanation}))
        elif json:
            print(as_json({"id": job_id}))
    if failure:
        raise failure


def _await_result(client: SyncClient, job_id: str, printed: set[str]) -> Any:
    job = SyncJob(job_id, client.transport, lambda written, _: values.read_untyped(written, b""))  # To print as JSON.
    while True:
        with contextlib.suppress(ResultTimeout):
            return job.result(CHECK_INTERVAL)
        _explain_wait(client, job_id, printed, wait=True)


def _explain_wait(client: SyncClient, job_id: str, printed: set[str], wait: bool) -> None:
    """Say why a job cannot start, once for each cause. It is safely enqueued, so no trouble here is a failure."""
    question, cause = partial(Inquire, id=job_id), ""
    try:
        asking = client.transport().ask(DISPATCHER, question, Record | None, timeout=CHECK_TIMEOUT, if_running=True)
        record: Record | None = run_blocking(asking)
        if record and (record.status.reason or "").startswith("no worker"):
            # The worker's error, after the name of its class, says which argument is wrong.
            detail = (record.status.error or "").partition(": ")[2]
            cause = f"{record.status.reason}. {detail}".strip()
    except ActorqError as error:
        if wait and isinstance(error, ActorUnavailable):
            cause = str(error)
    if cause not in printed:
        printed.add(cause)
        print_error(f"Enqueued, but waiting: {cause}")
