import asyncio
import json
import logging
import subprocess
import sys

import pytest
import sentry_sdk

from actorq import App, ConfigError, Discard, Retry, Secret
from actorq.model.values.encryption import VARIABLE, new_key
from actorq.sentry import ActorqIntegration
from actorq.telemetry import trackers
from actorq.testing import Harness
from devkit.waiting import wait_until
from tests.apps.tracked import start_sentry

PRIVATE = "-".join(["very", "private"])  # Events have the lines of source around each frame.


@pytest.fixture
def events():
    start_sentry((events := []).append)
    if not trackers.installed:  # Sentry calls this once in a process, and the last test has undone it.
        ActorqIntegration.setup_once()
    yield events
    trackers.installed.clear()
    sentry_sdk.get_global_scope().set_client(None)


@pytest.fixture
def app():
    return App(retry=Retry(attempts=2, backoff=0))


def run(app, *calls):
    with Harness(app) as harness:
        jobs = [call.enqueue_sync() for call in calls]
        harness.drain_sync(raise_errors=False)
    return jobs


def summary(event):
    job = event["contexts"]["actorq"]
    return event["tags"]["actorq.failure"], job["task"], job["id"], job["tags"]


def charge(user: int, card: str) -> None:
    raise KeyError("declined")


async def charge_async(user: int, card: str) -> None:
    raise KeyError("declined")


@pytest.mark.parametrize("function", [charge, charge_async])
def test_only_the_error_that_buries_a_job_is_reported_and_without_its_arguments(app, events, function):
    task = app.task(function, name="charge", tags=["user:{user}"])
    task.on("buried")(lambda event: None)
    (job,) = run(app, task.bind(7, PRIVATE))

    (event,) = events
    assert summary(event) == ("buried", "charge", job.id, ["user:7"])
    assert (event["tags"]["actorq.task"], event["tags"]["actorq.job_id"]) == ("charge", job.id)
    (error,) = event["exception"]["values"]
    assert (error["type"], error["stacktrace"]["frames"][-1]["function"]) == ("KeyError", function.__name__)
    assert PRIVATE not in json.dumps(event)


def test_arguments_are_sent_on_request_but_never_the_brokers_login(app, events, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["actorq", "--url", f"amqp://me:{PRIVATE}@host/"])
    start_sentry(events.append, send_arguments=True)
    run(app, app.task(charge).bind(7, "4242"))

    (event,) = events
    assert event["contexts"]["actorq"]["arguments"] == {"user": 7, "card": "4242"}
    frames = event["exception"]["values"][0]["stacktrace"]["frames"]
    assert [frame["function"] for frame in frames if "vars" in frame] == ["charge"]
    assert PRIVATE not in json.dumps(event)


def test_a_secret_is_masked_even_when_arguments_are_sent(app, events):
    @app.task
    def log_in(token: Secret[str]) -> None:
        plain = token.get()
        sentry_sdk.add_breadcrumb(message=f"GET /?token={plain}")
        raise KeyError(plain)

    start_sentry(events.append, send_arguments=True)
    with Harness(app) as harness:
        log_in.enqueue_sync(Secret(PRIVATE))
        harness.drain_sync(raise_errors=False)
    (event,) = events
    assert "***" in event["exception"]["values"][0]["value"] and PRIVATE not in json.dumps(event)


def test_each_attempt_that_times_out_is_reported_once(app, events):
    @app.task(timeout=0.01)
    async def slow() -> None:
        await asyncio.sleep(60)

    (job,) = run(app, slow.bind())
    assert [summary(event) for event in events] == [("timeout", "slow", job.id, [])] * 2
    assert [event["contexts"]["actorq"]["attempt"] for event in events] == [1, 2]


def test_a_job_has_a_scope_of_its_own(app, events):
    @app.task(retry=Retry(attempts=1))
    def visit(name: str) -> None:
        sentry_sdk.set_tag(f"seen.{name}", "yes")
        sentry_sdk.add_breadcrumb(message=name)
        raise KeyError

    sentry_sdk.add_breadcrumb(message="before")
    run(app, visit.bind("a"), visit.bind("b"))
    sentry_sdk.capture_message("outside")

    assert [[tag for tag in event.get("tags", ()) if "seen" in tag] for event in events] == [["seen.a"], ["seen.b"], []]
    assert [event["breadcrumbs"]["values"][0]["message"] for event in events[:2]] == ["a", "b"]
    assert len({event["contexts"]["trace"]["trace_id"] for event in events}) == 3
    assert "actorq" not in events[2]["contexts"]


def test_what_a_job_logs_itself_is_sent_with_the_job_and_without_its_arguments(app, events):
    @app.task
    def careful(card: str) -> None:
        logging.getLogger("shop").error("odd", stack_info=True)
        raise Discard

    (job,) = run(app, careful.bind(PRIVATE))
    (event,) = events
    assert (event["logger"], event["tags"]["actorq.job_id"]) == ("shop", job.id)
    assert PRIVATE not in json.dumps(event)


def test_a_burial_by_the_dispatcher_is_reported_but_not_one_by_hand(app, events):
    app.task(charge, tags=["user:{user}"])
    with Harness(app) as harness:
        job = app.enqueue_sync("charge", {"card": PRIVATE}, tags=["mine"])
        app.bury_sync(app.enqueue_sync("charge", {"user": 1, "card": ""}, delay=60).id)
        harness.drain_sync()
    assert [summary(event) for event in events] == [("buried", "charge", job.id, ["mine"])]


def test_errors_timeouts_and_crashes_of_real_processes_are_each_reported_once(fleet):
    path, expected = fleet.folder / "events", []
    path.touch()
    fleet.actors("dispatcher")
    fleet.worker("tests.apps.tracked:app", env={"SENTRY_EVENTS": str(path)})
    for task, how, failure in [
        ("in_child", "raise", "buried"),
        ("in_child", "hang", "timeout"),
        ("in_thread", "crash", "crash"),  # First it takes the worker's process down, and then two children.
        ("in_thread", "hang", "timeout"),
    ]:
        job = fleet.client.enqueue(task, {"how": how}, tags=[how], timeout=0.2 if how == "hang" else None)
        fleet.await_state(job, "buried")
        expected.append((failure, task, job.id, [how]))
    assert wait_until(lambda: not (stats := fleet.client.stats()["default"]).ready + stats.running, timeout=60)

    events = [json.loads(line) for line in path.read_text().splitlines()]
    assert [summary(event) for event in events] == expected
    assert events[0]["exception"]["values"][0]["type"] == "KeyError"


def test_an_app_without_the_integration_does_not_import_sentry():
    program = "import sys, actorq.worker.process, actorq.testing; sys.exit('sentry_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_failed_enqueue_sends_the_callers_variables_but_no_key_or_secret(app, events, monkeypatch):
    @app.task
    def log_in(token: Secret[str]) -> None: ...

    def view(user):
        try:
            log_in.bind(Secret(PRIVATE))
        except ConfigError:
            sentry_sdk.capture_exception()

    monkeypatch.setenv(VARIABLE, f"{(key := new_key())},mistyped")
    view(7)

    (event,) = events
    assert event["exception"]["values"][-1]["stacktrace"]["frames"][0]["vars"]["user"] == "7"
    assert [text for text in (key, PRIVATE) if text in json.dumps(event)] == []
