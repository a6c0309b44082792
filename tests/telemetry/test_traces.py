import contextlib
import json
import subprocess
import sys
from collections import Counter

import pytest

from devkit.waiting import wait_until
from tests.apps.traced import app, on_loop
from tests.support.fleet import Fleet
from tests.telemetry.receiver import Receiver, attributes

APP = "tests.apps.traced:app"
JOBS = 11


@pytest.fixture
def receiver():
    with contextlib.closing(Receiver()) as receiver:
        yield receiver


class Run:
    """All that a fleet exported and logged, from its start to its stop."""

    def __init__(self, fleet, receiver):
        environment = receiver.environment | {"OTEL_BSP_SCHEDULE_DELAY": "60000"}  # So a stop must flush.
        actors = fleet.actors(env=environment)
        producer = [sys.executable, "-m", "tests.telemetry.producer"]
        worker = fleet.worker(APP, "--log-format", "json", "--concurrency", 4, env=environment)
        subprocess.run(producer, env=fleet.environment | environment, check=True, timeout=90)
        fleet.await_counts(done=JOBS)
        assert wait_until(lambda: JOBS in (p.as_int for p in receiver.points("actorq.queue.jobs")), timeout=60)
        fleet.client.health()  # Every actor has now read its mail.
        for process in (worker, actors):
            process.popen.terminate()
        assert [process.popen.wait(60) for process in (worker, actors)] == [0, 0]
        self.receiver, self.spans, self.queue = receiver, receiver.spans(), f"{fleet.namespace}.work.default"
        self.logs = list(map(json.loads, worker.log.read_text().splitlines()))

    def trace(self, request):
        (root,) = (span for span in self.spans if span.name == f"{request} request")
        return [span for span in self.spans if span.trace == root.trace]

    def names(self, request):
        return Counter(span.name for span in self.trace(request))

    def attempts(self, request):
        found = [span for span in self.trace(request) if span.name == f"process {self.queue}"]
        return sorted(found, key=lambda span: (span.attributes["actorq.task"], span.attributes["actorq.attempt"]))


@pytest.fixture(scope="module")
def run(rabbit_url):
    with contextlib.closing(Receiver()) as receiver, contextlib.closing(Fleet(rabbit_url)) as fleet:
        return Run(fleet, receiver)


def test_every_span_leads_back_to_one_of_the_requests(run):
    known = {(span.trace, span.id) for span in run.spans}
    assert all((span.trace, span.parent) in known for span in run.spans if span.parent)
    assert [span.name.split()[1] for span in run.spans if not span.parent] == ["request"] * 6


@pytest.mark.parametrize(
    ("name", "tasks"),
    [
        ("async", ["on_loop"]),
        ("sync", ["in_thread"]),
        ("bulk", ["in_child", "in_child"]),
        ("retried", ["flaky", "flaky"]),
        ("chain", ["in_thread", "on_loop"]),
    ],
)
def test_jobs_that_run_together_each_join_their_own_trace(run, name, tasks):
    attempts = run.attempts(name)
    (send,) = (span for span in run.trace(name) if span.kind == "PRODUCER")
    assert [span.attributes["actorq.task"] for span in attempts] == tasks
    for attempt in attempts:
        assert (attempt.kind, attempt.parent, attempt.links) == ("CONSUMER", send.id, [send.id])
        inside = [span.name for span in run.spans if span.parent == attempt.id]
        assert inside == [f"inside {attempt.attributes['actorq.task']}"]


def test_spans_follow_the_messaging_conventions(run):
    (attempt,), (send,) = run.attempts("sync"), (span for span in run.trace("sync") if span.kind == "PRODUCER")
    assert (send.name, send.service, attempt.service) == (f"send {run.queue}", "actorq-shop", "actorq-worker")
    for span, operation in ((send, "send"), (attempt, "process")):
        assert span.attributes["messaging.system"] == "rabbitmq"
        assert span.attributes["messaging.operation.type"] == operation
        assert span.attributes["messaging.destination.name"] == run.queue
    assert send.attributes["messaging.message.id"] == attempt.attributes["messaging.message.id"]
    assert [span.attributes["messaging.batch.message_count"] for span in run.trace("bulk") if span.name == "send"] == [
        2
    ]
    assert run.names("sync")["dispatcher done"] == 1


def test_a_retried_job_has_one_send_a_span_for_each_attempt_and_its_actors_between(run):
    first, second = run.attempts("retried")
    assert (first.failed, first.attributes["error.type"]) == (True, "ConnectionError")
    assert (second.failed, second.attributes["actorq.outcome"]) == (False, "done")
    spans = {"dispatcher delayed", "scheduler wake", "dispatcher ready", "tags index", "coordinator release"}
    assert {*spans, "dispatcher done", "on done", "inside callback"} <= run.names("retried").keys()


def test_a_batch_made_in_a_job_and_its_callback_stay_in_the_first_trace(run):
    tasks = [span.attributes["actorq.task"] for span in run.attempts("batch")]
    assert tasks == ["fan_out", "in_child", "in_thread", "on_loop"]
    assert (run.names("batch")["batches count"], run.names("batch")["batches wait"]) == (2, 1)


def test_no_argument_is_exported_even_if_an_error_quotes_it(run):
    assert not any(b"4111-secret" in each.SerializeToString() for each in run.receiver.traces + run.receiver.metrics)


def test_metrics_go_out_by_otlp(run):
    points = run.receiver.points
    last = {
        tuple(map(attributes(p).get, ("actorq.task", "actorq.outcome"))): p
        for p in points("messaging.process.duration")
    }
    assert sum(point.count for point in last.values()) == JOBS + 1
    assert attributes(last["flaky", "retry"])["error.type"] == "retry"
    assert last["on_loop", "done"].min >= 0.04
    assert points("messaging.client.sent.messages") and points("messaging.client.operation.duration")
    assert {attributes(point)["actorq.actor"] for point in points("actorq.actor.lag")} >= {"dispatcher", "scheduler"}


def test_json_records_made_in_a_job_name_it_and_its_trace(run):
    lines = [line for line in run.logs if line["message"] == "working" and line["colour"] == "red"]
    logged = [(line["job_id"], line["job_task"], line["job_attempt"], line["trace_id"]) for line in lines]
    fields = ("messaging.message.id", "actorq.task", "actorq.attempt")
    attempts = [(*map(span.attributes.get, fields), span.trace) for span in run.spans if span.kind == "CONSUMER"]
    assert sorted(logged) == sorted(each for each in attempts if each[1] != "fan_out")


def test_an_apps_own_provider_and_logging_win(fleet, receiver):
    worker = fleet.worker(APP, "--log-format", "json", env=receiver.environment | {"OWN_TELEMETRY": "1"})
    fleet.use(app)
    job = on_loop.enqueue_sync()
    assert wait_until(lambda: len(receiver.spans()) == 2, timeout=60)
    assert {span.service for span in receiver.spans()} == {"own"}
    log = worker.log.read_text()
    assert f"own INFO {job.id} working" in log
    assert "own INFO - The worker is running" in log
    assert "Overriding" not in log


def test_the_command_line_starts_a_trace_and_can_send_it_by_grpc(fleet, receiver):
    environment = receiver.take_traces_by_grpc() | {"OTEL_SERVICE_NAME": "night-shift"}
    assert fleet.cli("enqueue", "on_loop", env=environment).returncode == 0
    assert [(span.kind, span.service) for span in receiver.spans()] == [("PRODUCER", "night-shift")]
