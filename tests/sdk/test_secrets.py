"""Secrets arrive as they were given, and are stored and shown nowhere in the clear."""

import base64
import functools
import logging
import operator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

import msgspec
import pytest
from pydantic import BaseModel, Field, SecretBytes, SecretStr, create_model, field_serializer

from actorq import (
    App,
    Concurrency,
    ConfigError,
    Cron,
    InvalidArguments,
    JobFailed,
    Permanent,
    Secret,
    SyncClient,
    Unique,
    current,
    graph,
)
from actorq.client.queries import find_job
from actorq.client.sync import run_blocking
from actorq.model.values import Refused, ValueType
from actorq.model.values.encryption import VARIABLE, decrypted, new_key
from actorq.sdk.secret_paths import secret_paths
from actorq.telemetry.logs import JsonFormatter
from actorq.testing import Harness
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import set_aside
from actorq.wire.messages import GuardedTurn
from tests.support.flows import tables_with

TOKEN = "hunter2 & co/é"
OLD, NEW = new_key(), new_key()


class Login(BaseModel):
    user: str
    token: SecretStr = Field(min_length=12)
    pin: Secret[int] | None = None


class Careless(BaseModel):
    token: SecretStr

    @field_serializer("token", when_used="json")
    def show(self, token):
        return token.get_secret_value()


@dataclass
class Account:
    user: str
    token: Secret[str]
    spare: Secret[str] = Secret("a default")  # noqa: RUF009


class Bearer(BaseModel):
    kind: Literal["bearer"]
    token: SecretStr


class Named(BaseModel):
    kind: Literal["named"]
    token: str


class Signed(msgspec.Struct, tag=True, array_like=True):
    token: Secret[str]


class Unsigned(msgspec.Struct, tag=True, array_like=True):
    token: str


class Pair(NamedTuple):
    user: str
    token: Secret[str]


class Limits(BaseModel):
    size: int = 0


class Open(BaseModel, extra="allow"):
    size: int = 0


class Renamed(BaseModel):
    label: str = Field(validation_alias="token")


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv(VARIABLE, OLD)
    return lambda *keys: monkeypatch.setenv(VARIABLE, ",".join(keys))


def task_of(app, kind, **options):
    def echo(value):
        return value

    echo.__annotations__ = {"value": kind, "return": kind}
    return app.task(**options)(echo)


CASES = [
    (Secret[str], Secret(TOKEN)),
    (Secret[str], Secret("hunter2")),
    (Secret[str], Secret("")),
    (Secret[bytes], Secret(b"hunter2\xff")),
    (Secret[dict[str, datetime]], Secret({"hunter2": datetime(2030, 1, 1, tzinfo=UTC)})),
    (Secret[Account], Secret(Account("hunter2", Secret(TOKEN)))),
    (Secret[str] | None, None),
    (list[Secret[str]], [Secret(TOKEN), Secret("b")]),
    (set[Secret[str]], {Secret(TOKEN), Secret("b")}),
    (SecretStr, SecretStr(TOKEN)),
    (SecretBytes, SecretBytes(b"hunter2\xff")),
    (Annotated[SecretStr, Field(min_length=12)], SecretStr(TOKEN)),
    (Login, Login(user="jo", token=TOKEN, pin=Secret(4711))),
    (list[Login], [Login(user="jo", token=TOKEN)]),
    (Careless, Careless(token=TOKEN)),
    (Any, [Careless(token=TOKEN)]),
    (Account, Account("jo", Secret(TOKEN))),
    (dict[str, Any], {"a": (1, {"b": SecretStr(TOKEN)}), "c": Secret(5)}),
]


@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize(("kind", "value"), CASES)
def test_a_secret_arrives_as_it_was_given_and_is_shown_nowhere(kind, value, by_name):
    echo = task_of(app := App(), kind)
    with Harness(app) as harness:
        call = app.bind("echo", {"value": value}) if by_name else echo.bind(value)
        job = app.enqueue_sync("echo", {"value": value}) if by_name else call.enqueue_sync()
        harness.drain_sync()
        result, status = echo.definition.schema.read_result(*stored_result(harness, job)), job.status_sync()
    assert (result, type(result)) == (value, type(value))
    shown = f"{call.args} {call.hints} {status} {result!r}"
    assert "hunter2" not in shown
    assert base64.b64encode(b"hunter2")[:8].decode() not in shown


def stored_result(harness, job):

    record = run_blocking(find_job(harness.app.transport(), job.id))
    assert b"hunter2" not in record.result + record.result_hints
    return record.result, record.result_hints


def test_by_name_a_secret_becomes_the_type_that_the_task_names():
    echo = task_of(app := App(), Login)
    with Harness(app) as harness:
        harness.attach(client := SyncClient())
        job = client.enqueue("echo", {"value": {"user": "jo", "token": Secret(TOKEN)}})
        harness.drain_sync()
        assert job.result() == {"user": "jo", "token": SecretStr(TOKEN), "pin": None}
        assert echo.definition.schema.read_result(*stored_result(harness, job)) == Login(user="jo", token=TOKEN)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Secret[str], TOKEN),
        (Secret[str], ["hunter2"]),
        (list[Login], [{"user": "jo", "token": TOKEN}]),
        (Account, {"user": "jo", "token": TOKEN}),
        (list[Secret[str]], [Secret("a"), TOKEN]),
    ],
)
def test_a_bare_secret_buries_the_job_and_is_erased(kind, value):
    task_of(app := App(), kind)
    with Harness(app) as harness:
        job = app.enqueue_sync("echo", {"value": value})
        harness.drain_sync(raise_errors=False)
        status = job.status_sync()
        assert (status.state, status.args) == ("buried", {"value": "**********"})
        assert "hunter2" not in repr(status)
        app.kick_sync(job.id)
        harness.drain_sync(raise_errors=False)
        assert job.status_sync().state == "buried"


@pytest.mark.parametrize(
    ("kind", "value", "state"),
    [
        (Secret[str], TOKEN, "buried"),
        (SecretStr | None, TOKEN, "buried"),
        (dict[str, list[Login]], {"all": [{"user": "jo", "token": TOKEN}]}, "buried"),
        (Account, {"user": "jo", "token": TOKEN}, "buried"),
        (Secret[str], Secret(TOKEN), "delayed"),
        (SecretStr | None, None, "delayed"),
        (list[Login], [], "delayed"),
        (int | SecretStr, 7, "delayed"),
        (int | SecretStr, TOKEN, "buried"),
        (str | Secret[str], "plain", "delayed"),
        (Secret[str] | list[Secret[str]], [TOKEN], "buried"),
        (Secret[str] | list[Secret[str]], [], "delayed"),
        (Secret[str] | Named, TOKEN, "buried"),
        (Secret[str] | Named, {"kind": "named", "token": "plain"}, "delayed"),
        (Login | Account | list[str] | str, {"user": "jo", "token": TOKEN}, "buried"),
        (Login | dict[str, str], {"token": "plain"}, "delayed"),
        (list[Secret[str]] | Limits, [TOKEN], "buried"),
        (list[Secret[str]] | Limits, {"size": 1, "ignored": "plain"}, "delayed"),
        (dict[str, Secret[str]] | Limits, {"size": 1, "ignored": "plain"}, "delayed"),
        (Login | Limits, {"user": "jo", "token": TOKEN}, "buried"),
        (Login | Open, {"token": "plain"}, "delayed"),
        (Login | Renamed, {"token": "plain"}, "delayed"),
        (Bearer | Named, {"kind": "bearer", "token": TOKEN}, "buried"),
        (Bearer | Named, {"kind": "named", "token": "plain"}, "delayed"),
        (Signed | Unsigned, ["Signed", TOKEN], "buried"),
        (Signed | Unsigned, ["Unsigned", "plain"], "delayed"),
        (tuple[int, SecretStr], [7, Secret(TOKEN)], "delayed"),
        (tuple[int, SecretStr], [7, TOKEN], "buried"),
        (tuple[str, SecretStr | None], ["plain", None], "delayed"),
        (list[Pair], [["jo", TOKEN]], "buried"),
    ],
)
def test_a_bare_secret_is_erased_before_any_worker_sees_it(kind, value, state):
    task_of(app := App(), kind)
    with Harness(app):
        status = app.enqueue_sync("echo", {"value": value}, delay=60).status_sync()
        callback = app.batch_sync([app.bind("echo", delay=60)], on_complete=app.bind("echo", {"value": value})).callback
        assert status.state == state
        assert "hunter2" not in repr([status, callback.status_sync()])


@pytest.mark.parametrize("kind", [Secret[str], Bearer])
def test_a_value_that_a_codec_reads_is_not_taken_for_the_secret_in_its_union(kind):
    @dataclass
    class Vault:
        path: "ImportedOnlyForTypeCheckers"  # noqa: F821

    (app := App()).codec(Vault, encode=lambda vault: vault.path, decode=Vault)
    task_of(app, Vault | kind)
    with Harness(app) as harness:
        job = app.enqueue_sync("echo", {"value": "vault/7"})
        harness.drain_sync()
        assert job.status_sync().state == "done"


def test_the_search_for_secrets_ends_among_types_that_all_refer_to_each_other():
    nodes = [create_model(f"Node{n}", login=(Login | None, None), child=("Child", None)) for n in range(12)]
    names = {"Child": functools.reduce(operator.or_, [*nodes, dict[str, Any], None])}
    for node in nodes:
        node.model_rebuild(_types_namespace=names)

    assert secret_paths({"tree": names["Child"], "token": Secret[str]}, App().codecs) == (("token",),)


@pytest.mark.parametrize("way", ["waiting", "cancelled", "callback", "schedule"])
def test_a_bare_secret_that_came_before_its_task_is_erased_when_the_task_is_announced(way):
    first = (app := App()).task(lambda: None, name="first").options(delay=60).bind()
    with Harness(app) as harness:
        call = app.bind("echo", {"value": TOKEN})
        if way == "waiting":
            app.enqueue_sync("echo", {"value": TOKEN})
        elif way == "cancelled":
            app.enqueue_sync("echo", {"value": TOKEN}).cancel_sync()
        elif way == "callback":
            app.batch_sync([first], on_complete=call)
        else:
            app.schedule_sync("daily", call, cron="@daily")
        harness.drain_sync()
        assert tables_with(harness, b"hunter2")

        task_of(app, Secret[str])
        harness.drain_sync(raise_errors=False)
        assert not tables_with(harness, b"hunter2")


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Secret[str], TOKEN),
        (str, Secret(TOKEN)),
        (Secret[int], Secret(TOKEN)),
        (Secret[Any], Secret({TOKEN: object()})),
        (Annotated[SecretStr, Field(min_length=9)], SecretStr("hunter2")),
        (Account, Account("jo", TOKEN)),
        (Login, Login.model_construct(user="jo", token=TOKEN)),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_value_that_is_not_the_secret_that_its_annotation_names_is_refused(keys, kind, value):
    with pytest.raises(InvalidArguments) as caught:
        task_of(App(), kind).bind(value)
    assert "hunter2" not in str(caught.value)


def test_a_bare_result_is_not_stored_for_a_secret():
    with pytest.raises(Refused, match="bare value"):
        ValueType(Secret[str], is_result=True).write(TOKEN)


def test_a_secret_is_not_given_to_a_parameter_that_would_show_it():
    task_of(app := App(), str)
    with Harness(app) as harness:
        job = app.enqueue_sync("echo", {"value": Secret(TOKEN)})
        harness.drain_sync(raise_errors=False)
        with pytest.raises(JobFailed, match="has a secret where its annotation has none"):
            job.result_sync()


def test_secrets_pass_through_pipelines_graphs_and_batches():
    app, seen = App(), []
    echo = task_of(app, Secret[str])

    @app.task
    def last(token: Secret[str] | None = None) -> None:
        seen.append(token or current().results.get("first"))

    with Harness(app) as harness:
        echo.bind(Secret("piped")).then(last).enqueue_sync()
        graph({"first": echo.bind(Secret("read")), "last": last.bind()}, after={"last": ["first"]}).enqueue_sync()
        app.batch_sync([last.bind(Secret("member"))], on_complete=last.bind(Secret("callback")))
        harness.drain_sync()
    assert sorted(each.get() for each in seen) == ["callback", "member", "piped", "read"]


def test_the_first_key_encrypts_and_any_decrypts(keys):
    kind = ValueType(Secret[str])
    old = kind.write(Secret(TOKEN))
    keys(NEW, OLD)
    new = kind.write(Secret(TOKEN))
    assert kind.read(*old) == kind.read(*new) == Secret(TOKEN)
    assert decrypted(old[1]) == decrypted(new[1])
    keys(NEW)
    assert kind.read(*new) == Secret(TOKEN)
    with pytest.raises(Refused, match="which this process lacks"):
        kind.read(*old)


def test_ciphertext_shows_neither_equal_secrets_nor_their_length_and_cannot_be_changed(keys):
    kind = ValueType(Secret[str])
    (written, one), (_, two), (_, longer) = (kind.write(Secret(text)) for text in ("a", "a", "abcdefgh"))
    assert one != two
    assert len(one) == len(longer)
    with pytest.raises(Refused, match="was changed"):
        kind.read(written, one[:50] + (b"A" if one[50:51] != b"A" else b"B") + one[51:])


def test_keys_may_be_lines_of_a_file(monkeypatch, tmp_path, keys):
    written = ValueType(Secret[str]).write(Secret(TOKEN))
    (tmp_path / "keys").write_text(f"{NEW}\n{OLD}\n")
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv(f"{VARIABLE}_FILE", str(tmp_path / "keys"))
    assert ValueType(Secret[str]).read(*written) == Secret(TOKEN)


def test_a_bad_key_or_none_is_refused_with_the_fix(keys):
    echo = task_of(App(), Secret[str])
    keys(OLD, "hunter2")
    with pytest.raises(ConfigError, match=r"Key 2 in ACTORQ_SECRET_KEYS.*actorq keygen") as caught:
        echo.bind(Secret("a"))
    assert "hunter2" not in str(caught.value)
    keys()
    with pytest.raises(InvalidArguments, match=r"no key.*actorq keygen"):
        echo.bind(Secret("a"))


def test_a_worker_that_lacks_the_key_leaves_the_job_at_no_cost_in_attempts(keys):
    echo = task_of(app := App(), Secret[str])
    with Harness(app) as harness:
        job = echo.enqueue_sync(Secret(TOKEN))
        keys(NEW)
        harness.drain_sync(raise_errors=False)
        status = job.status_sync()
        assert (status.state, status.attempt) == ("waiting", 0)
        assert "no worker has its key" in status.reason
        keys(NEW, OLD)
        harness.advance_sync(2)
        harness.drain_sync()
        assert (job.result_sync(), job.status_sync().attempt) == (Secret(TOKEN), 1)


def test_only_new_workers_can_read_a_turn_with_a_secret():
    echo = task_of(app := App(), Secret[str])

    @app.task
    def after() -> None: ...

    with Harness(app) as harness:
        graph({"first": echo.bind(Secret(TOKEN)), "then": after.bind()}, after={"then": ["first"]}).enqueue_sync()
        echo.enqueue_sync(Secret(TOKEN))
        for _ in range(3):
            harness.world.settle()
            assert {type(turn) for turn in harness.world.queues[work_queue("default")]} <= {GuardedTurn}
            assert harness.drain_sync(limit=1) == 1


def test_a_job_that_an_old_worker_hands_back_is_offered_again():
    echo = task_of(app := App(), Secret[str])
    with Harness(app) as harness:
        job = echo.enqueue_sync(Secret(TOKEN))
        for _ in range(3):
            harness.advance_sync(2)
            turn = harness.world.queues[work_queue("default")].popleft()
            harness.world.send(DISPATCHER, set_aside("queue default", "this actorq does not know it", turn))
        harness.advance_sync(2)
        harness.drain_sync()
        assert job.result_sync() == Secret(TOKEN)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Secret[str], {"tags": ["t:{value}"]}),
        (Login, {"tags": ["t:{value}"]}),
        (Login | None, {"unique": Unique("{value.token}")}),
        (list[Account], {"order_by": "{value[0].token}"}),
        (Secret[Account], {"fair_by": "{value.user}"}),
        (SecretStr, {"gates": [Concurrency("{value}", limit=1)]}),
        (Login, {"unique": Unique()}),
    ],
)
def test_a_key_that_would_be_made_from_a_secret_is_refused_when_the_task_is_defined(kind, options):
    with pytest.raises(ConfigError, match="secret"):
        task_of(App(), kind, **options)


@pytest.mark.parametrize("options", [{"tags": ["{value.a}"]}, {"unique": Unique()}])
def test_a_key_that_would_be_made_from_a_secret_that_no_annotation_shows_is_refused(options):
    echo = task_of(app := App(), Any, **options)
    with Harness(app):
        with pytest.raises(InvalidArguments, match="secret"):
            echo.bind({"a": Secret(TOKEN)})
        status = app.enqueue_sync("echo", {"value": {"a": Secret(TOKEN)}}).status_sync()
        assert (status.state, "secret" in status.error) == ("buried", True)


def test_a_unique_key_is_the_same_whatever_the_secret_and_the_key(keys):
    echo = task_of(App(), Login, unique=Unique("{value.user}"))
    before = echo.bind(Login(user="jo", token=TOKEN)).options.unique
    keys(NEW)
    assert echo.bind(Login(user="jo", token=TOKEN * 2)).options.unique == before


def test_errors_and_logs_of_an_attempt_have_its_secrets_masked(caplog):
    app, log = App(), logging.getLogger("mine")

    @app.task
    def leak(login: Login) -> None:
        token = login.token.get_secret_value()
        try:
            raise ValueError(f"{'.' * 990}{token}{'.' * 2000} https://example.com/?t={quote(token)} {token!a}"[:-20])
        except ValueError as error:
            log.exception("With %s", token, extra={"headers": {"token": token}})
            raise Permanent(token) from error

    @leak.on("buried")
    def buried(event):
        log.warning("Gave up: %s", event.error)

    with Harness(app) as harness:
        job = leak.enqueue_sync(Login(user="jo", token=TOKEN))
        harness.drain_sync(raise_errors=False)
        status = job.status_sync()
    assert status.error == "Permanent: ***"
    assert "With ***" in caplog.text
    assert "Gave up: ***" in caplog.text
    assert "hunter2" not in f"{status} {caplog.text} {list(map(JsonFormatter().format, caplog.records))}"


def test_every_worker_announces_the_same_schedule_with_a_secret(keys):
    first, second = App(), App()
    for app in (first, second):
        task_of(app, Secret[str], cron=Cron("@every 1m", args={"value": Secret(TOKEN)}))
    assert first.catalogue() == second.catalogue()
    with Harness(first) as harness:
        harness.advance_sync(61)
        (tick,) = harness.enqueued_sync()
        harness.drain_sync()
        assert first.job(tick.id).result_sync() == Secret(TOKEN)
