"""Run as a program, under caps on memory and CPU time: input just past each limit and far past it must be refused."""

import functools

import msgspec

from actorq import ActorqError, Client, Concurrency, chain, graph
from actorq.model.options import check_limit
from actorq.scripts import parse_script
from actorq.wire import plain_json
from actorq.wire.codec import unpack
from actorq.worker.settings import QueuePlan
from tests.apps.extremes import MIB, app, holding, mirror, nested, step

client = Client(max_bytes=4 * MIB)


def refused(hint, attempt, *args, **kwargs):
    try:
        attempt(*args, **kwargs)
    except ActorqError as error:
        assert hint in str(error) and len(str(error)) < 1000, str(error)[:1000]
    else:
        raise AssertionError(f"{attempt} accepted what it should refuse with {hint!r}")


def as_json(job):
    [found] = plain_json.read(job if isinstance(job, bytes) else msgspec.json.encode({"task": "t"} | job), 0)
    raise ActorqError(found.reason)


def as_parcel(body):
    [found] = unpack(body, "test")
    raise ActorqError(found.reason)


def values():
    schema = mirror.definition.schema
    for hint, value in [
        ("over the limit", holding(4 * MIB + 1, 1)),
        ("over the limit", holding(15 * MIB, 1)),
        ("200 levels", holding(1000, 201)),
    ]:
        refused(hint, mirror.bind, **value)
        refused(hint, client.bind, "t", value)
        refused(hint, client.put_sync, "q", value)
        refused(hint, as_json, {"args": value})
        refused(hint, schema.write_result, value, app.max_bytes)
    refused("over the limit", Client().bind, "t", holding(MIB + 1, 1))
    refused("recursion", mirror.bind, nested(100_000))
    refused("recursion", as_json, b'{"task": "t", "args": {"a": %s}}' % (b"[" * MIB + b"]" * MIB))


def options():
    for hint, given in [
        ("over the limit", {"meta": holding(65_537, 1)}),
        ("200 levels", {"meta": holding(1000, 201)}),
        *(("100 tags", {"tags": list(map(str, range(count)))}) for count in (101, 100_000)),
        *(("200 bytes", {"tags": ["x" * size]}) for size in (201, MIB)),
        *(("200 bytes", {"id": "é" * size}) for size in (101, MIB)),
        *(("128 letters", {"queue": "q" * size}) for size in (129, MIB)),
        ("100 years", {"delay": 100 * 365 * 86400 + 1}),
    ]:
        refused(hint, mirror.options, **given)
        refused(hint, client.bind, "t", **given)
        refused(hint, as_json, given)
    refused("200 bytes", client.bind, "t" * 201)
    refused("200 bytes", as_json, {"task": "t" * 201})


def definitions():
    call, names = step.bind(), list(map(str, range(10_001)))
    graph(dict.fromkeys(names[:10_000], call), after=dict.fromkeys(names[1000:1100], names[:1000]))
    refused("10,000 steps", graph, dict.fromkeys(names, call))
    longest = functools.reduce(lambda line, _: line.then(mirror), range(9999), chain(call))
    refused("10,000 steps", longest.then, mirror)
    refused("10,000 steps", chain, *[call] * 100_000)
    refused(
        "100,000 links", graph, dict.fromkeys(names[:1101], call), after=dict.fromkeys(names[1000:1101], names[:991])
    )
    refused("160 bytes", chain(call).enqueue_sync, id="x" * 161)
    refused("20 gates", app.task(name="gated", gates=[Concurrency(name, limit=1) for name in names[:21]]), lambda: 1)
    refused("100,000", Concurrency, "g", limit=100_001)
    refused("64 letters", Client(namespace="n" * 65).enqueue_sync, "t")
    refused("10,000", check_limit, 10_001)
    refused("1,000,000", QueuePlan.parse, "a=1000001")


def messages():
    for count in (100_001, 5 * MIB):
        refused("100000", as_json, b"[%s{}]" % (b"{}," * (count - 1)))
    refused("100000", as_parcel, b"\x92\x01\xdd%s%s" % ((15 * MIB).to_bytes(4), bytes(15 * MIB)))


def headers():
    def parse(*lines):
        parse_script("\n".join(["---", "metadata:", *lines, "---"]))

    refused("65,536", parse, " a: " + "x" * 8 * MIB)
    refused("50 levels", parse, " a: " + "[" * 1000)
    refused("50 levels", parse, " a: " + "[" * 50 + "]" * 50)
    refused("aliases", parse, " a: &a [*a]")
    refused("aliases", parse, " a0: &a0 x", *(f" a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60)))
    refused("five fields", parse, "schedule: *" + " " * 60_000 + "x")


if __name__ == "__main__":
    for attempts in (values, options, definitions, messages, headers):
        attempts()
