"""What an earlier version saved must open whole, and mean the same. A new field with a default changes nothing."""

import contextlib
import json
import re
import sqlite3
from pathlib import Path

import aio_pika
import msgspec
import psycopg
import pytest

from actorq.model.keys import UniqueKey
from actorq.model.listings import ScheduleInfo
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.cancels import CountTags
from actorq.wire.codec import VERSION, decode_job, encode, unpack
from actorq.wire.cron import ListSchedules
from actorq.wire.gates import Acquire, Permit, PermitRequest
from actorq.wire.messages import Admission, Admitted, Message, Submit, Verdict
from tests.formats.renamed import RENAMED
from tests.formats.samples import as_known_to, meaning
from tests.formats.save import ARGUMENTS, FORMAT, GATE, job, kinds
from tests.formats.stores import Actors, opened, tables
from tests.support.driver import START
from tests.support.queues import on_channel


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def saved(request):
    return Path(__file__).with_name(str(request.param))


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, saved, tmp_path):
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
        with psycopg.connect(url) as database:
            database.execute((saved / "postgresql.sql").read_bytes())
        return url
    for dump in (saved / "sqlite").iterdir():
        with contextlib.closing(sqlite3.connect(tmp_path / f"{dump.stem}.sqlite3")) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    return tmp_path


def records(path):
    renamed = RENAMED.get(int(path.parent.name), {})
    text = re.sub(r'(?<="kind":")\w+|\w+(?=":)', lambda name: renamed.get(name[0], name[0]), path.read_text())
    found = list(map(json.loads, text.splitlines()))
    assert found
    return found


def test_every_saved_message_means_what_it_did(saved):
    known = kinds()
    for record in records(saved / "messages.jsonl"):
        kind, written = known[record["kind"]], bytes.fromhex(record["hex"])
        [found] = unpack(written, "test") if issubclass(kind, Message) else [msgspec.msgpack.decode(written, type=kind)]
        assert (type(found), as_known_to(record["means"], meaning(found))) == (kind, record["means"])


def test_every_saved_row_means_what_it_did_and_can_be_written_again(saved, location):
    with opened(location, "rows") as stores:
        for record in records(saved / "rows.jsonl"):
            store, means = stores[record["actor"]], record["means"]
            with store.transaction():
                rows = store.rows(tables(record["actor"])[record["table"]])
                row = rows.get(next(iter(means.values())))
                assert as_known_to(means, meaning(row)) == means
                rows.put(row)


def test_the_actors_go_on_with_the_work_in_saved_stores(location):
    with opened(location, "work") as stores:
        actors = Actors(stores)
        dispatcher, scheduler, coordinator, tags = map(
            actors.drivers.get, ["dispatcher", "scheduler", "coordinator", "tags"]
        )

        actors.tell("dispatcher", Submit(job("twin", unique=UniqueKey("key", 0, "merge"))))
        assert dispatcher.ask(Admitted, Admission, id="twin", task="echo").id == "unique"
        assert tags.ask(CountTags, dict[str, int], start="", limit=9) == {"user:7": 1}
        assert coordinator.ask(Acquire, list[Permit], requests=[PermitRequest("other", 1, [GATE])])[0].refused_by
        assert [each.name for each in scheduler.ask(ListSchedules, list[ScheduleInfo], after="", limit=9)] == [
            "nightly"
        ]

        actors.tell("dispatcher", Verdict("batch:0", 1, 1, "echo", "default", "worker", "done", START, START))
        dispatcher.now = scheduler.now = START + 1
        actors.tell("scheduler")
        jobs = [decode_job(turn.job) for turn in dispatcher.take(work_queue("default"))]
        assert [(each.id, json.loads(each.args)) for each in jobs] == [
            ("batch:complete", ARGUMENTS),
            ("delayed", ARGUMENTS),
        ]


def test_saved_jobs_run_also_with_newer_fields_and_a_newer_format_is_set_aside(saved, fleet):
    def publish(address, body):
        message = aio_pika.Message(body)
        on_channel(fleet, lambda channel: channel.default_exchange.publish(message, fleet.topology.name(address)))

    fleet.start("actor", "dispatcher")
    fleet.worker("tests.apps.errands:app")
    fleet.client.enqueue("echo").result(60)  # By now the queues exist.

    for name, address in {"turn": work_queue("default"), "submit": DISPATCHER}.items():
        publish(address, body := (saved / f"{name}.msgpack").read_bytes())
        _, [message] = msgspec.msgpack.decode(encode((VERSION, unpack(body, "test"))))
        envelope = msgspec.msgpack.decode(encode(decode_job(message[1])))
        for version, job_id in ((VERSION, f"newer {name}"), (VERSION + 1, f"future {name}")):
            newer = [message[0], encode([job_id, *envelope[1:], "a new field"]), *message[2:], "a new field"]
            publish(address, encode((version, [newer])))

    fleet.await_counts(done=5, buried=2)
    for job_id in ("turn", "submit", "newer turn", "newer submit"):
        assert fleet.client.job(job_id).result(60) == ARGUMENTS["value"]
    assert all(f"format {VERSION + 1}" in each.reason for each in fleet.client.jobs(state="buried"))
