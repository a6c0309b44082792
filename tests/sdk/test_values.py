import collections
import dataclasses
import enum
import functools
import http
import io
import ipaddress
import re
import sys
import threading
import types
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, TypedDict, TypeVar
from urllib.parse import urlparse
from uuid import UUID
from zoneinfo import ZoneInfo

import attrs
import dateutil.tz
import freezegun
import msgspec
import numpy
import numpy.typing
import pydantic
import pytest
import pytz
import time_machine
from django.utils.functional import lazystr
from django.utils.safestring import mark_safe
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, PositiveInt, PrivateAttr, RootModel, SecretStr

from actorq import App, ConfigError, Cron, InvalidArguments, SyncClient, Tasks, Unique
from actorq.model.values import Refused, ValueType, encode, read_untyped
from actorq.sdk.schema import InvalidResult
from actorq.testing import Harness
from tests.sdk.likeness import likeness

T = TypeVar("T")
OSLO = datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo"))
NAN, INF = float("nan"), float("inf")


class Changes(BaseModel):
    name: str | None = None
    email: str | None = None


class Urgent(Changes):
    level: int = 1


class Price(BaseModel):
    cents: int

    @pydantic.field_validator("cents")
    @classmethod
    def from_euros(cls, value):
        return value * 100


class Aliased(BaseModel):
    user_id: int = Field(0, serialization_alias="userId")


class MustAlias(BaseModel):
    user_id: int = Field(serialization_alias="userId")


class Hidden(BaseModel):
    model_config = ConfigDict(extra="allow")
    note: str = Field("", exclude=True)
    _visits: int = PrivateAttr(0)

    def visited(self):
        self._visits += 1
        return self


class Page(BaseModel, Generic[T]):
    items: list[T]


class Loose(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    anything: Any = None
    array: numpy.ndarray | None = None


class Site(BaseModel):
    url: HttpUrl
    at: datetime
    took: timedelta = timedelta(hours=1)


class Login(BaseModel):
    token: SecretStr


class Card(TypedDict):
    number: str


class Transfer(TypedDict):
    iban: str
    on: NotRequired[date]


class Point(NamedTuple):
    x: int
    y: float


class Color(enum.StrEnum):
    RED = "red"


class Rights(enum.Flag):
    READ = 1
    WRITE = 2


class Shape(enum.Enum):
    DOT = 1
    LINE = (1, 2)


class Bag(dict):
    pass


class Slug(str):
    pass


@dataclasses.dataclass(frozen=True)
class Doubled:
    count: int

    def __post_init__(self):
        object.__setattr__(self, "count", self.count * 2)


class Tripled(msgspec.Struct, frozen=True, rename="camel", tag=True):
    item_count: int

    def __post_init__(self):
        msgspec.structs.force_setattr(self, "item_count", self.item_count * 3)


@dataclasses.dataclass(slots=True)
class Tree:
    file: Path
    leaf: Price | Changes | None = None
    children: "list[Tree]" = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Money:
    cents: int
    currency: str

    def __str__(self):
        return f"{self.cents} {self.currency}"

    @classmethod
    def parse(cls, text):
        cents, currency = text.split()
        return cls(int(cents), currency)


class Opaque:
    def __init__(self, number):
        self.number = number


@dataclasses.dataclass
class Basket:
    prices: dict[str, Money]
    thing: Opaque | int = 0


@attrs.frozen(cache_hash=True)
class Sku:
    code: str


class Lowercase:
    """Like `EmailStr`, it checks and normalizes a str, and has no instances."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        return handler(Annotated[str, pydantic.StringConstraints(to_lower=True, min_length=1)])


def with_attributes(value, **attributes):
    vars(value).update(attributes)
    return value


def reordered():
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    return ordered


CARRIED = {
    "unset fields": (Changes, Changes(name="Ada")),
    "unset fields in a list": (list[Changes], [Changes(), Changes(email=None), Changes(name="a", email="b")]),
    "a subclass of the model": (Changes, Urgent(level=3)),
    "a validator that changes a value": (Price, Price(cents=5)),
    "a serialization alias": (Aliased, Aliased(user_id=7)),
    "an alias that cannot be read back": (MustAlias, MustAlias(user_id=7)),
    "excluded, private and extra fields": (Hidden, Hidden(note="n", more=(1, OSLO)).visited()),
    "a model that skipped validation": (Price, Price.model_construct()),
    "a root model": (RootModel[list[int]], RootModel[list[int]]([1])),
    "a generic model": (Page[Price], Page[Price](items=[Price(cents=1)])),
    "a model of anything": (Loose, Loose(anything={1: (Decimal(2), Changes())}, array=numpy.eye(2))),
    "a model with a URL and a zone": (Site, Site(url="https://example.org/a", at=OSLO)),
    "a union of models": (Aliased | Changes | Price, Changes(name="a")),
    "a union of TypedDicts": (Card | Transfer, {"iban": "x", "on": date(2030, 1, 1)}),
    "a TypedDict with more keys": (Card, {"number": "1", "more": 2}),
    "a named tuple": (Point, Point(1, 2)),
    "a dataclass with __post_init__": (Doubled, Doubled(2)),
    "a Struct with __post_init__": (Tripled, Tripled(2)),
    "a recursive dataclass": (Tree, Tree(Path("/a"), None, [Tree(Path("b"), Price(cents=1))])),
    "a namespace": (Any, types.SimpleNamespace(a=(1,))),
    "a tuple for a Sequence": (Sequence[int], (1, 2)),
    "a set for an Iterable": (Iterable[int], {1, 2}),
    "a set of tuples": (set[tuple[int, float]], {(1, 2), (3, 4.5)}),
    "a frozenset": (frozenset[str], frozenset("abc")),
    "a deque": (collections.deque[int], collections.deque([1], 5)),
    "an OrderedDict": (Mapping[str, int], reordered()),
    "a Counter": (collections.Counter[str], collections.Counter("aab")),
    "a defaultdict": (dict[str, list[int]], collections.defaultdict(list, a=[1])),
    "keys of any type": (dict, {1: "a", "1": "b", None: 2, (1, 2): 3, True + 1: 4, 1.5: 5, Color.RED: 6}),
    "tuples as keys": (Any, {(1, 2): 3, Doubled(1): 4}),
    "an enum of mixed values": (Shape, Shape.LINE),
    "a subclass of dict": (Bag, Bag(a=(1,))),
    "any model": (BaseModel, Changes(name="a")),
    "any JSON": (pydantic.JsonValue, {"a": [1]}),
    "int keys": (dict[int, str], {1: "a"}),
    "an enum": (Color, Color.RED),
    "an enum for a str": (str, Color.RED),
    "a Literal enum": (Literal[Color.RED], Color.RED),
    "flags": (Rights, Rights.READ | Rights.WRITE),
    "a subclass of str": (Slug, Slug("a")),
    "a subclass with an attribute": (Slug, with_attributes(Slug("a"), language="no")),
    "a subclass with an item that equals its JSON": (Bag, Bag(a=Color.RED)),
    "an attrs class that caches its hash": (set[Sku], {Sku("a")}),
    "text that its annotation would normalize": (list[Lowercase], ["Ada"]),
    "an HTTP status": (int, http.HTTPStatus.OK),
    "a pytz zone": (datetime, pytz.timezone("Europe/Oslo").localize(datetime(2030, 7, 1))),  # noqa: DTZ001
    "pytz's UTC": (datetime, datetime(2030, 1, 1, tzinfo=pytz.UTC)),
    "a dateutil zone": (Site, Site(url="http://a.b", at=OSLO.replace(tzinfo=dateutil.tz.gettz("Europe/Oslo")))),
    "an int for a float": (list[float], [1, 2.5, 2**53 + 1]),
    "NaN and infinity": (list[float], [NAN, INF, -INF, -0.0]),
    "NaN that could be None": (float | None, NAN),
    "decimals": (list[Decimal], [Decimal("1.10"), Decimal("sNaN")]),
    "a zone and a fold": (datetime, OSLO),
    "an offset in seconds": (datetime, datetime(1900, 1, 1, tzinfo=timezone(timedelta(seconds=3208), "LMT"))),
    "other times": (tuple[date, time, timedelta], (date(2030, 1, 1), time(1, 2, tzinfo=UTC), timedelta(-1, 1, 1))),
    "bytes": (list[bytes], [b"\xff", bytearray(b"a")]),
    "a UUID for a str": (str, UUID(int=1)),
    "a NewType": (NewType("File", Path), Path("a")),
    "paths": (list[Path | PurePosixPath], [Path("/a"), PurePosixPath("b")]),
    "an address": (ipaddress.IPv4Address, ipaddress.IPv4Address("192.0.2.1")),
    "other numbers": (tuple[Fraction, complex, range], (Fraction(1, 3), 1j, range(1, 9, 2))),
    "a pattern": (re.Pattern, re.compile("a", re.IGNORECASE)),
    "a URL": (HttpUrl, HttpUrl("https://example.org/a")),
    "a constraint": (PositiveInt, 5),
    "a rendered template": (str, mark_safe("<b>")),
    "a NumPy float": (float, numpy.mean([1, 2])),
    "a NumPy int": (int, numpy.int32(3)),
    "NumPy scalars": (list, [numpy.float32(0.1), numpy.True_, numpy.float64(NAN), numpy.datetime64("2030-01-01")]),
    "an array": (numpy.typing.NDArray[numpy.float32], numpy.array([[1, NAN], [INF, 0.1]], "float32")),
    "an empty array": (numpy.ndarray, numpy.zeros((0, 3), "uint8")),
}


def task_of(app, kind, **options):
    def echo(value):
        return value

    if kind is not None:
        echo.__annotations__ = {"value": kind, "return": kind}
    return app.task(echo, **{"name": f"echo{len(app.definitions)}", **options})


@pytest.mark.parametrize("case", CARRIED)
def test_a_value_is_the_same_as_an_argument_and_a_result_with_or_without_an_annotation(case):
    kind, value = CARRIED[case]
    for annotation in (kind, Any):
        for is_result in (False, True):
            if annotation is Any and not is_result and "[" in type(value).__name__:
                continue  # Pydantic makes this class in a module of its own.
            writer, reader = (ValueType(annotation, function=task_of, is_result=is_result) for _ in range(2))
            assert likeness(reader.read(*writer.write(value))) == likeness(value)


def test_a_pipeline_passes_a_value_on_as_it_is_whichever_step_has_annotations():
    app, cases = App(), ["unset fields", "a validator that changes a value", "a zone and a fold", "an int for a float"]
    pipelines = []
    for kind, value in map(CARRIED.get, cases):
        typed, bare = task_of(app, kind), task_of(app, None)
        pipelines.append((typed.bind(value).then(bare).then(typed), value))
    with Harness(app) as harness:
        jobs = [(pipeline.enqueue_sync(), value) for pipeline, value in pipelines]
        harness.drain_sync()
        for job, value in jobs:
            assert [likeness(step.result_sync()) for step in job.steps.values()] == [likeness(value)] * 3


def test_a_result_with_no_annotation_may_be_of_another_librarys_class():
    result = ValueType(Any, is_result=True)
    for value in (re.IGNORECASE, urlparse("https://example.org/a")):
        assert likeness(ValueType(Any, is_result=True).read(*result.write(value))) == likeness(value)


def test_a_proxy_travels_as_what_it_stands_for():
    text = ValueType(str)
    assert likeness(text.read(*text.write(lazystr("Hello")))) == likeness("Hello")


@pytest.mark.parametrize("freeze", [freezegun.freeze_time, functools.partial(time_machine.travel, tick=False)])
def test_frozen_time_travels_whether_the_task_is_defined_before_or_inside_the_freeze(freeze):
    def schemas():
        visit = dataclasses.make_dataclass("Visit", [("at", datetime), ("on", date)])
        kinds = [tuple[datetime, date], None, visit]
        return [(task_of(App(), kind).definition.schema, kind is visit and visit) for kind in kinds]

    before = schemas()
    with freeze(datetime(2030, 1, 1, 12, tzinfo=UTC)):
        now = datetime.now(ZoneInfo("Europe/Oslo")), date.today()  # noqa: DTZ011
        for schema, visit in before + schemas():
            value = visit(*now) if visit else now
            written, hints = schema.write_arguments((value,), {}, 1000)
            argument = schema.read_arguments(written, hints)["value"]
            assert schema.returns is Any or schema.read_arguments(written) == {"value": value}
            for arrived in (argument, schema.read_result(*schema.write_result(value, 1000))):
                assert arrived == value
                assert (arrived.at if visit else arrived[0]).tzinfo.key == "Europe/Oslo"


def test_a_caller_without_the_tasks_code_gets_built_in_types_and_json_for_the_rest():
    written = ValueType(Any, is_result=True).write({"at": OSLO, "pair": (1, NAN), "price": Price(cents=5)})
    assert likeness(read_untyped(*written)) == likeness({"at": OSLO, "pair": (1, NAN), "price": {"cents": 500}})


@pytest.mark.parametrize(
    "case",
    ["unset fields in a list", "a model with a URL and a zone", "a named tuple", "int keys", "an enum for a str"],
)
def test_hints_change_nothing_in_the_json(case):
    kind, value = CARRIED[case]
    assert task_of(App(), kind).bind(value).args == encode({"value": value})


def test_what_json_gives_back_exactly_has_no_hints_and_like_items_share_one():
    app = App()
    assert task_of(app, None).bind([{"a": 1.5, "b": None}] * 100).hints == b""
    assert task_of(app, Changes).bind(Changes(name="a", email="b")).hints == b""
    assert len(task_of(app, list[Changes]).bind([Changes()] * 1000).hints) < 100


def test_stored_hints_keep_their_meaning():
    written = b'[{"name":"a","email":null},"2027-10-31T02:30:00+01:00",{"1":null},"red",[1],"a"]'
    hints = (
        '["untyped",["tuple",[["record","old:Changes",{},["email"]],["datetime","Europe/Oslo",1],'
        '["Counter",[["int"]],[["=","nan",["float"]]]],["enum","old:Color","RED"],["deque",null,5],'
        '["subclass","old:Slug",null,null],[0,1,2,3,4,5]]]]'
    )
    value = Changes(name="a"), OSLO, collections.Counter({1: NAN}), Color.RED, collections.deque([1], 5), Slug("a")
    assert likeness(ValueType(Any, function=task_of).read(written, hints.encode())) == likeness(value)


def test_hints_count_toward_the_limit():
    task = task_of(App(max_bytes=200), Hidden)
    with pytest.raises(InvalidArguments, match="over the limit"):
        task.bind(Hidden(note="n" * 200))
    with pytest.raises(InvalidResult, match="over the limit"):
        task.definition.schema.write_result(Hidden(note="n" * 200), 200)


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        (Login, Login(token="hunter2"), r"value holds a secret.*actorq keygen"),
        (dict[str, Any], {"a": [1, Opaque("hunter2")]}, r"value\['a'\]\[1\] is of type Opaque.*app\.codec\(Opaque,"),
        (Loose, Loose(anything={"lock": threading.Lock()}), r"value\.anything\['lock'\] is of type lock"),
        (None, [io.BytesIO()], r"value\[0\].*Store the file"),
        (None, [OSLO.replace(tzinfo=dateutil.tz.tzstr("EST5EDT"))], r"value\[0\] has a time zone.*astimezone"),
        (Lowercase, "", "at least 1 character"),
        (None, {"rows": iter([])}, r"value\['rows'\].*Make it a list"),
        (None, [collections.defaultdict(lambda: 1)], r"value\[0\] is a defaultdict.*dict\(\.\.\.\)"),
        (None, numpy.array([Opaque(1)]), r"NumPy type object.*tolist"),
        (Annotated[list[Path], msgspec.Meta(max_length=1)], [Path(), Path()], r"length <= 1 - at `\$\.value`"),
        (list[PositiveInt], [1, -5], r"greater than 0 - at `\$\.value\[1\]`"),
    ],
)
def test_a_refusal_gives_the_path_of_the_field_and_a_fix(kind, value, message):
    task = task_of(App(), kind)
    with pytest.raises(InvalidArguments, match=message) as as_argument:
        task.bind(value)
    with pytest.raises(InvalidResult, match=message.replace("value", "result")) as as_result:
        task.definition.schema.write_result(value, 1000)
    assert "hunter2" not in f"{as_argument.value} {as_result.value}"


def test_a_call_by_name_refuses_what_json_alone_would_lose():
    for value, message in [
        (Login(token="a"), r"a holds a secret.*actorq keygen"),
        ([NAN], r"a\[0\] is NaN"),
        (numpy.array([1, NAN], "float32"), r"a\[1\] is NaN"),
    ]:
        with pytest.raises(InvalidArguments, match=message):
            SyncClient().bind("task", {"a": value})


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        (Price, '{"cents":5}', Price(cents=5)),
        (Aliased | Changes, '{"name":"a"}', Changes(name="a")),
        (Card | Transfer, '{"iban":"x","on":"2030-01-01"}', {"iban": "x", "on": date(2030, 1, 1)}),
        (Tree, '{"file":"a","children":[{"file":"b"}]}', Tree(Path("a"), None, [Tree(Path("b"))])),
        (float, "1", 1.0),
        (numpy.float32, "1.5", numpy.float32(1.5)),
    ],
)
def test_json_with_no_hints_is_validated_and_read_by_the_annotation(kind, written, value):
    read = task_of(App(), kind).definition.schema.read_arguments
    assert likeness(read(b'{"value":%b}' % written.encode())) == likeness({"value": value})
    with pytest.raises(InvalidArguments, match="'value'"):
        read(b'{"value":"wrong"}')


def test_a_model_that_has_gained_a_field_still_reads_queued_jobs():
    newer = pydantic.create_model("Changes", name=(str | None, None), email=(str | None, None), age=(int, 9))
    for is_result in (False, True):
        written, hints = ValueType(Changes, is_result=is_result).write(Changes(name="Ada"))
        arrived = ValueType(newer).read(written, hints.replace(__name__.encode(), b"older"))
        assert arrived.model_dump() == {"name": "Ada", "email": None, "age": 9}


@pytest.mark.parametrize(
    "hint",
    [
        '["record","this:s",{}]',
        '["record","subprocess:Popen",{}]',
        '["record","urllib.parse:DefragResult",{}]',
        '["enum","http:HTTPStatus","OK"]',
        '["subclass","os:system",null,null]',
        '["dict",null,null,"eval"]x',
        '["eval"]',
        '["=","2030-01-01T00:00:00Z",["datetime",{"dateutil":"../zoneinfo/UTC"},0]]',
        '["ndarray","O"]',
        "7",
    ],
)
def test_a_hint_cannot_import_a_module_or_make_a_class_that_the_task_does_not_know(hint):
    with pytest.raises(Refused):
        ValueType(Any, function=task_of).read(b'["a","b"]', b'["untyped",%b]' % hint.encode())
    assert "this" not in sys.modules


def test_an_attribute_that_the_constructor_makes_need_not_travel():
    @dataclasses.dataclass
    class Guarded:
        count: int

        def __post_init__(self):
            self.lock = threading.Lock()

        @functools.cached_property
        def stream(self):
            return iter([])

    given, kind = Guarded(1), ValueType(Guarded)
    assert given.stream
    assert list(vars(kind.read(*kind.write(given)))) == ["count", "lock"]


def test_unique_jobs_that_differ_only_outside_their_json_are_not_duplicates():
    app = App()
    hidden, loose = task_of(app, Hidden, unique=Unique()), task_of(app, None, unique=Unique())
    assert len({hidden.bind(Hidden(note=note)).options.unique.key for note in "abab"}) == 2
    assert len({loose.bind(each).options.unique.key for each in (None, NAN, INF)}) == 3
    assert loose.bind({0, 8, 16}).options.unique.key == loose.bind({16, 8, 0}).options.unique.key


def test_unique_jobs_are_not_duplicates_if_only_one_sets_a_field_to_its_default():
    for kind in (None, list[Changes]):
        task = task_of(App(), kind, unique=Unique())
        models = [Changes(), Changes(name=None), Changes(email=None), Changes(name=None, email=None), Changes()]
        calls = [task.bind([each]) for each in models]
        assert len({call.args for call in calls}) == 1
        assert len({call.options.unique.key for call in calls}) == 4
    usual = task.bind([Changes(name="Ada")])
    assert usual.options.unique == task.definition.keys.resolve(usual.args)[1]  # As for the same call by name.


def test_a_call_by_name_keeps_a_models_unset_fields_and_is_still_validated():
    app, theirs = App(), pydantic.create_model("Patch", name=(Any, None), email=(Any, None))
    typed, bare = task_of(app, dict[str, Page[Changes]]), task_of(app, None)
    pages = {"a": {"items": [theirs(name="Ada"), theirs(email=None)]}}
    with Harness(app) as harness:
        jobs = [app.enqueue_sync(task.name, {"value": pages}) for task in (typed, bare)]
        wrong = app.enqueue_sync(typed.name, {"value": {"a": {"items": [theirs(name=1)]}}})
        harness.drain_sync(raise_errors=False)
        assert jobs[1].result_sync() == {"a": {"items": [each.model_dump() for each in pages["a"]["items"]]}}
        assert [job.status_sync().state for job in (jobs[0], wrong)] == ["done", "buried"]
    call = app.bind(typed.name, {"value": pages})
    page = typed.definition.schema.read_arguments(call.args, call.hints)["value"]["a"]
    assert page.model_dump(exclude_unset=True) == {"items": [{"name": "Ada"}, {"email": None}]}


def test_none_may_be_passed_where_it_is_the_default():
    def send(copy_to: str = None):  # noqa: RUF013
        return copy_to

    schema = App().task(send).definition.schema
    assert schema.read_arguments(*schema.write_arguments((None,), {}, 100)) == {"copy_to": None}
    with pytest.raises(InvalidArguments):
        schema.write_arguments((1,), {}, 100)


def register(client):
    client.codec(Money, encode=str, decode=Money.parse)
    client.codec(Opaque, encode=lambda each: [each.number], decode=lambda parts: Opaque(*parts))


@pytest.mark.parametrize("first", ["codecs", "tasks"])
def test_a_codec_applies_at_any_depth_whether_it_comes_before_or_after_the_tasks(first):
    app, group = App(), Tasks()
    if first == "codecs":
        register(app)
    basket = Basket({"tea": Money(5, "EUR")}, Opaque(1))
    typed, bare = task_of(group, Basket, name="typed"), task_of(app, None)
    nightly = task_of(group, Opaque, name="nightly", cron=Cron("0 0 * * *", args={"value": Opaque(2)}))
    app.include(group)
    if first == "tasks":
        register(app)
    assert typed.bind(basket).args == b'{"value":{"prices":{"tea":"5 EUR"},"thing":[1]}}'
    assert nightly.definition.cron.args == b'{"value":[2]}'
    with Harness(app) as harness:
        jobs = [typed.bind(basket).then(bare).enqueue_sync(), bare.enqueue_sync(basket)]
        harness.drain_sync()
        assert [likeness(job.result_sync()) for job in jobs] == [likeness(basket)] * 2


def test_a_client_without_the_tasks_code_sends_and_reads_with_its_own_codecs():
    app, client = App(), SyncClient()
    register(app)
    register(client)
    task, basket = task_of(app, Basket), Basket({"tea": Money(5, "EUR")}, Opaque(1))
    schema = task.definition.schema
    assert likeness(schema.read_arguments(client.bind(task.name, {"value": basket}).args)) == likeness(
        {"value": basket}
    )
    written = task_of(app, None).definition.schema.write_result([Money(5, "EUR")], 1000)
    assert (client.read_result(*written), SyncClient().read_result(*written)) == ([Money(5, "EUR")], ["5 EUR"])


def test_a_codec_that_loses_something_or_fails_is_refused_and_a_missing_one_is_asked_for():
    app = App()
    app.codec(Money, encode=lambda money: money.cents + 0, decode=lambda cents: Money(cents, "EUR"))
    for money, message in [(Money(1, "USD"), "not the same Money"), (Money("1", "EUR"), "encode.*raise TypeError")]:
        with pytest.raises(InvalidArguments, match=rf"value\[0\].*{message}"):
            task_of(app, list[Money]).bind([money])
    with pytest.raises(ConfigError, match=r"'value'.*app\.codec\(Opaque,"):
        task_of(app, Annotated[list[Opaque], "note"]).bind([])


def test_a_result_that_is_not_kept_may_be_of_any_type():
    app = App()

    @app.task(keep_result=False)
    def connect() -> "threading.Thread | NotDefined":  # noqa: F821
        return threading.Thread()

    with Harness(app) as harness:
        job = connect.enqueue_sync()
        harness.drain_sync()
        assert job.result_sync() is None
