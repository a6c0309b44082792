"""Saves today's messages and stores, which later versions must open: `python -m tests.formats.save`.

It never saves over a format. Raise FORMAT or, if this one has not been released, delete its folder.
"""

import contextlib
import json
import pkgutil
import re
import sqlite3
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path

import msgspec

from actorq import wire
from actorq.model.envelope import Envelope
from actorq.model.gates import ConcurrencyRule, GateStatus
from actorq.model.groups import CALLBACK, Membership
from actorq.model.keys import UniqueKey
from actorq.model.listings import QueueInfo, ScheduleInfo, TaskStats, WorkerInfo
from actorq.model.schedules import CronRule
from actorq.wire.codec import encode, pack
from actorq.wire.cron import SetSchedule
from actorq.wire.gates import Acquire, PermitRequest
from actorq.wire.groups import Seal
from actorq.wire.messages import Message, Submit, Turn
from devkit.postgres import PostgresNode
from tests.formats.samples import meaning, samples
from tests.formats.stores import ACTORS, Actors, opened, tables
from tests.support.driver import START

# It rises with each release that stores something new. A parcel's version rises only if old readers must refuse it.
FORMAT = 2
ARGUMENTS = {"value": [2**53 + 1, 2**70, 0.1, "små", None, {"a": True}]}
GATE = ConcurrencyRule("one", 1)


def kinds():
    """By name: the messages, and what travels in them as bytes."""
    found = [Envelope, GateStatus, QueueInfo, ScheduleInfo, TaskStats, WorkerInfo]
    for module in (import_module(each.name) for each in pkgutil.iter_modules(wire.__path__, "actorq.wire.")):
        for kind in vars(module).values():
            if isinstance(kind, msgspec.StructMeta) and kind.__module__ == module.__name__:
                config = kind.__struct_config__
                found += [kind] if (config.tag if issubclass(kind, Message) else config.array_like) else []
    return {kind.__name__: kind for kind in found}


def job(job_id, **fields):
    return encode(Envelope(job_id, "echo", "default", msgspec.json.encode(ARGUMENTS), START, **fields))


def write_lines(path, records):
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


def save_messages(folder):
    def record(name, value):
        written = pack([encode(value)]) if isinstance(value, Message) else encode(value)
        return {"kind": name, "hex": written.hex(), "means": meaning(value)}

    write_lines(
        folder / "messages.jsonl",
        (record(name, each) for name, kind in sorted(kinds().items()) for each in samples(kind)),
    )
    (folder / "turn.msgpack").write_bytes(pack([encode(Turn(job("turn")))]))
    (folder / "submit.msgpack").write_bytes(pack([encode(Submit(job("submit")))]))


def fill_every_table(location):
    with opened(location, "rows") as stores:
        for actor, store in stores.items():
            with store.transaction():
                for name, table in tables(actor).items():
                    for row in samples(table.row):
                        store.rows(table).put(row)
                        yield {"actor": actor, "table": name, "means": meaning(row)}


def begin_work(location):
    with opened(location, "work") as stores:
        actors = Actors(stores)
        jobs = [
            job("delayed", due_at=START + 1),
            job("unique", tags=("user:7",), unique=UniqueKey("key", 0, "merge")),
            job("batch:0", membership=Membership("batch", 0)),
            job("batch:complete", membership=Membership("batch", CALLBACK, after=1)),
        ]
        actors.tell("dispatcher", *map(Submit, jobs))
        actors.tell("batches", Seal("batch", 1, has_callbacks=True))
        actors.tell("coordinator", Acquire("inbox", "ref", [PermitRequest("unique", 1, [GATE])]))
        actors.tell("scheduler", SetSchedule("nightly", 1, CronRule("@daily")))


def save_stores(folder):
    with tempfile.TemporaryDirectory() as location:
        write_lines(folder / "rows.jsonl", fill_every_table(location))
        begin_work(location)
        for name in (f"{namespace}.{actor}" for namespace in ("rows", "work") for actor in ACTORS):
            with contextlib.closing(sqlite3.connect(f"{location}/{name}.sqlite3")) as database:
                (folder / "sqlite" / f"{name}.sql").write_text("\n".join(database.iterdump()) + "\n")
    with PostgresNode() as node:
        list(fill_every_table(node.url))
        begin_work(node.url)
        command = [node.program("pg_dump"), "--rows-per-insert=100", "--no-owner", "--schema=actorq_*", node.url]
        dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (folder / "postgresql.sql").write_text(re.sub(r"(?m)^(--.*|\\(un)?restrict .*|SET .*)?\n", "", dump))


if __name__ == "__main__":
    target = Path(__file__).with_name(str(FORMAT))
    (target / "sqlite").mkdir(parents=True)
    save_messages(target)
    save_stores(target)
