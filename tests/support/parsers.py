"""Each parser that actorq has, as a function of bytes, with inputs that it accepts.

A function returns, or raises an ActorqError. It also uses what it has read, as the product would.
"""

import contextlib
import json

import msgspec

from actorq.broker.urls import parse_urls
from actorq.model.cron import parse_schedule
from actorq.model.envelope import Envelope
from actorq.model.errors import InvalidArguments
from actorq.model.templates import Template
from actorq.model.times import LONGEST, parse_duration, parse_go_duration
from actorq.resque.calls import Calls
from actorq.resque.formats import failure
from actorq.resque.settings import RedisSettings
from actorq.scripts.loading import Loader
from actorq.scripts.masking import header_secrets
from actorq.scripts.pieces import split_pieces
from actorq.telemetry.observe import Listen
from actorq.wire import plain_json
from actorq.wire.codec import decode_job, encode, pack, unpack
from actorq.wire.messages import Submit, Ticket, Turn, Unreadable
from actorq.worker.settings import QueuePlan
from tests.resque.app import app

NOW = 1_800_000_000.0
PARSERS = {}
LOADER, CALLS = Loader(), Calls(app, "mail")


def parser(*samples, text=False):
    """With `text`, the bytes are decoded as those of a command line or a variable are."""

    def register(read):
        from_bytes = (lambda data: read(data.decode(errors="surrogateescape"))) if text else read
        PARSERS[read.__name__] = from_bytes, [each.encode() if isinstance(each, str) else each for each in samples]
        return read

    return register


@parser(pack(map(encode, [Turn(encode(Envelope("a", "t", "q", b"{}", NOW)), stamps={"x": 1}), Ticket("a", 1, NOW)])))
def parcel(body):
    found = unpack(body, "test")
    assert len(unpack(pack(map(encode, found)), "test")) == len(found)


@parser(
    '{"task": "add", "args": {"a": [1.5e3, "\\u00e9"]}, "id": "x", "delay": 5, "tags": ["t"], "meta": {"m": null}}',
    '[{"task": "add", "queue": "q", "at": "2030-01-01T00:00:00Z", "deadline": 9, "traceparent": "00-1"}, {}]',
)
def json_job(body):
    for message in unpack(pack(map(encode, plain_json.read(body, NOW))), "test"):
        if isinstance(message, Submit):
            assert isinstance(json.loads(decode_job(message.job).args), dict)
        else:
            assert isinstance(message, Unreadable) and message.source == plain_json.SOURCE


@parser(
    '#!/bin/sh\n# config\n# schedule: @every 5m # often\n# retries: 3\n# env:\n#  A: "b\\n" // why\n\ndate',
    "---\ntimeout: 1_0\ndeadline: 2030-01-31T18:00:00Z\nmetadata:\n  a: &x [1, {b: !!int 2}]\n  c: *x\n---\ndate",
    "/** config\n * script_type: sql\n * public: [A]\n * metadata: {at: 2030-01-01, on: !!bool yes}\n */ SELECT 1",
)
def script(content):
    header = LOADER.load("a.sh", content, "a.sh").header
    header_secrets(header)
    "".join([*header.env, *header.env.values()]).encode()


@parser("SELECT :a, 'b;' /* c */; --job\nCREATE TRIGGER t BEGIN $x$ ; $x$; E'\\'' END; -- d", text=True)
def sql(body):
    for piece in split_pieces(body):
        assert all(statement.render("qmark") and statement.render("format") for statement in piece)


@parser("1h30m", " 1.5 ", "250ms", text=True)
def duration(text):
    assert 0 <= parse_duration("--delay", text) <= LONGEST


@parser("-2m10.5s", "3µs", text=True)
def go_duration(text):
    assert abs(parse_go_duration("timeout", text)) <= LONGEST


@parser("*/5 1-3,7 29 feb mon-fri/2", "CRON_TZ=Europe/Oslo 0 30 2 * * ?", "@every 90s", "@daily", text=True)
def cron(text):
    schedule = parse_schedule(text)
    assert schedule.next_after(NOW) > NOW
    encode(schedule.expression)


@parser("user:{id}:{order.lines[0]} 100% {{x}}", text=True)
def template(text):
    Template(text).render({"id": 7, "order": {"lines": ["a", None]}})


@parser("high=3, low=1,none=0", "a,b", text=True)
def queues(text):
    plan = QueuePlan.parse(text)
    assert msgspec.msgpack.decode(encode(plan), type=QueuePlan) == plan and min(plan.weights.values()) > 0


@parser("amqp://me:p%40ss@host:5672/v?heartbeat=5&name=x amqp://[::1]/", "amqps://host/?cafile=none.pem", text=True)
def broker_url(text):
    assert all(each.label for each in parse_urls(text))


@parser("redis://me:p%40ss@host:6379/2", "unix:///run/redis.sock?db=1", text=True)
def redis_url(text):
    assert RedisSettings(text or "redis://").options["db"] >= 0


@parser("0.0.0.0:9464", "[::1]:80", text=True)
def address(text):
    assert 0 <= Listen.parse(text).port < 65536


@parser('{"class": "Resize", "args": [7, "sm\\u00e5"]}', '{"class": "Measure", "args": [[1.5, 9007199254740992]]}')
def resque(payload):
    with contextlib.suppress(InvalidArguments):
        msgspec.json.decode(CALLS.read(payload).args)
    msgspec.json.decode(failure("mail", payload, "why", "worker"), type=msgspec.Raw)
