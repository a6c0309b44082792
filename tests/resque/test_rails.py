"""Jobs of Rails's Active Job, and Ruby Resque workers on the bridge's host."""

import json
import socket
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from actorq import ActorqError, App
from actorq.resque.active_job import WRAPPER
from actorq.resque.calls import Calls
from actorq.resque.settings import RedisSettings
from actorq.resque.worker_registry import WorkerRegistry
from actorq.worker.settings import QueuePlan

app = App()


@app.task(name="InvoiceJob")
def invoice(user: str, due: datetime | None = None, *, total: Decimal = Decimal(0), notes=None): ...


@app.task(name="SyncJob")
def sync(options: dict[str, int]): ...


def payload(job_class, *arguments):
    job = {"job_class": job_class, "job_id": "7f1c", "queue_name": "mail", "arguments": arguments, "executions": 0}
    return json.dumps({"class": WRAPPER, "args": [job]}).encode()


def arguments(job_class, *given):
    call = Calls(app, "mail").read(payload(job_class, *given))
    assert (call.name, call.options.queue) == (job_class, "mail")
    return call.definition.schema.read_arguments(call.args)


def serialized(kind, value):
    return {"_aj_serialized": f"ActiveJob::Serializers::{kind}Serializer", "value": value}


def keywords(**given):
    return {**given, "_aj_ruby2_keywords": list(given)}


def test_the_job_inside_the_wrapper_runs_with_plain_values():
    notes = [{"kind": serialized("Symbol", "late"), "_aj_symbol_keys": ["kind"]}, 2**70, "_aj_"]
    assert arguments(
        "InvoiceJob",
        {"_aj_globalid": "gid://shop/User/7"},
        serialized("TimeWithZone", "2026-03-01T09:30:00.250000000Z"),
        keywords(total=serialized("BigDecimal", "0.1999e2"), notes=notes),
    ) == {
        "user": "gid://shop/User/7",
        "due": datetime(2026, 3, 1, 9, 30, 0, 250_000, UTC),
        "total": Decimal("19.99"),
        "notes": [{"kind": "late"}, 2**70, "_aj_"],
    }


@pytest.mark.parametrize("marker", ["_aj_symbol_keys", "_aj_ruby2_keywords", "_aj_hash_with_indifferent_access"])
def test_a_hash_of_any_kind_fills_a_parameter_without_its_marker(marker):
    assert arguments("SyncJob", {"pages": 3, marker: ["pages"]}) == {"options": {"pages": 3}}


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (payload("InvoicesJob", "u"), "No task has the class name 'InvoicesJob'. Did you mean 'InvoiceJob'"),
        (payload("InvoiceJob", "u", keywords(totl="1")), "no parameter 'totl'"),
        (payload("InvoiceJob", "u", keywords(user="v")), "two values for 'user'"),
        (json.dumps({"class": WRAPPER, "args": []}).encode(), "not a Resque job"),
        (json.dumps({"class": WRAPPER, "args": [{"arguments": []}]}).encode(), "job_class"),
    ],
)
def test_a_wrapped_job_that_is_no_call_is_refused_with_its_reason(written, reason):
    with pytest.raises(ActorqError, match=reason):
        Calls(app, "mail").read(written)


def test_a_task_that_is_named_as_the_wrapper_gets_the_whole_job():
    own = App()
    own.task(name=WRAPPER)(lambda job: None)
    assert json.loads(Calls(own, "mail").read(payload("SyncJob")).args)["job"]["job_class"] == "SyncJob"


def test_resque_does_not_take_the_bridges_workers_for_dead_ones_of_its_own_host():
    """At its start, Resque splits each worker's name at the colons, and prunes those whose first part is its host."""
    registry = WorkerRegistry(None, RedisSettings(), QueuePlan.parse("mail"))
    for name in (registry.poller, registry.worker_of("job")):
        host, _, queues = name.split(":")
        assert (host == socket.gethostname(), socket.gethostname() in host, queues) == (False, True, "mail")
