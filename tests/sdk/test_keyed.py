"""Tags and unique keys as an app uses them, on the harness."""

from dataclasses import dataclass

import pydantic
import pytest

from actorq import App, ConfigError, InvalidArguments, Retry, Unique
from actorq.testing import Harness

app = App(retry=Retry(attempts=1))


@dataclass
class Order:
    shop: str
    lines: list[int]


@app.task(tags=["shop:{order.shop}", "first:{order.lines[0]}", "{{100%}} {rush}"])
def ship(order: Order, rush: bool = False) -> None:
    pass


@app.task(unique=Unique("{a}:{b}"))
def pair(a: str, b: str) -> None:
    pass


@app.task(unique=Unique())
def whole(options: dict[str, int], page: int = 1) -> None:
    pass


@app.task(unique=Unique())
def fail() -> None:
    raise ValueError


@pytest.fixture
def harness():
    with Harness(app) as harness:
        yield harness


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (lambda: {"tags": ["user:{usr_id}"]}, "user_id"),
        (lambda: {"tags": "user:{user_id}"}, "list"),
        (lambda: {"tags": ["user:{user_id"]}, "Write it like"),
        (lambda: {"tags": ["user:{}"]}, "only a name"),
        (lambda: {"tags": ["user:{user_id.}"]}, "only a name"),
        (lambda: {"tags": ["user:{user_id!r}"]}, "only a name"),
        (lambda: {"unique": "{user_id}"}, "must be a Unique"),
        (lambda: {"unique": Unique("{order}")}, "not a parameter"),
        (lambda: {"unique": Unique(["{user_id}"])}, "one template"),
        (lambda: {"unique": Unique(on_duplicate="replce")}, "replace"),
        (lambda: {"unique": Unique(window="soon")}, "window"),
    ],
)
def test_a_bad_tag_or_key_is_refused_when_the_task_is_defined(options, fix):
    def task(user_id: int) -> None:
        pass

    with pytest.raises(ConfigError, match=fix):
        App().task(**options())(task)


def test_tags_are_filled_from_fields_items_and_defaults_and_can_be_counted(harness):
    job = ship.options(tags=["extra"]).enqueue_sync(Order("{north}", [7]))
    ship.enqueue_sync(Order("south", [7]))

    assert sorted(job.status_sync().tags) == ["extra", "first:7", "shop:{north}", "{100%} false"]
    assert app.tags_sync("shop:") == {"shop:south": 1, "shop:{north}": 1}
    assert (app.count_tag_sync("first:7"), app.count_tag_sync("first")) == (2, 0)
    harness.drain_sync()
    assert (app.tags_sync(), app.list_tag_sync("extra", ended_too=True)) == ({}, [job.id])


@pytest.mark.parametrize("order", [Order("north", []), Order("a\nb", [1]), Order("x" * 999, [1])])
def test_arguments_that_give_no_tag_are_refused_at_enqueue(harness, order):
    with pytest.raises(InvalidArguments):
        ship.enqueue_sync(order)


def test_keys_keep_their_holes_apart_and_do_not_show_the_arguments(harness):
    assert [pair.enqueue_sync(*call).duplicate for call in [("a:b", "c"), ("a", "b:c"), ("a", "b:c")]] == [0, 0, 1]
    assert "secret" not in app.make_job(pair.bind("secret", "")).unique.key


def test_a_key_of_all_arguments_does_not_depend_on_how_they_are_written(harness):
    whole.enqueue_sync({"a": 1, "b": 2})
    assert whole.enqueue_sync(page=1, options={"b": 2, "a": 1}).duplicate
    assert not whole.enqueue_sync({"a": 1, "b": 2}, page=2).duplicate


def test_duplicates_in_bulk_run_once(harness):
    assert app.enqueue_many_sync(pair.bind(str(number % 3), "") for number in range(300)) == 300
    assert harness.drain_sync() == 3


def test_a_key_is_accepted_again_once_its_job_is_buried(harness):
    job = fail.enqueue_sync()
    harness.drain_sync(raise_errors=False)
    assert (job.status_sync().state, fail.enqueue_sync().duplicate) == ("buried", False)


@app.task(unique=Unique())
def measure(sizes: set[int], scale: float = 1.0) -> None:
    pass


@app.task(unique=Unique("{scale}"))
def zoom(scale: float) -> None:
    pass


def test_equal_arguments_have_one_key_however_they_are_written(harness):
    assert list({0, 8}) != list({8, 0})
    calls = [measure.bind({0, 8}), measure.bind({8, 0}, 1), measure.bind({0, 9})]
    calls += [zoom.bind(2), zoom.bind(2.0), zoom.bind(2.05)]
    assert [call.enqueue_sync().duplicate for call in calls] == [False, True, False] * 2


class Box(pydantic.BaseModel):
    sizes: set[int]
    order: list[int] = []
    inner: "list[Box]" = []


@app.task(unique=Unique())
def pack(box: Box) -> None:
    pass


def test_the_order_of_a_set_in_a_model_is_no_part_of_the_key(harness):
    ways = [({0, 8}, [1, 2]), ({8, 0}, [1, 2]), ({0, 8}, [2, 1])]
    boxes = [Box(sizes=sizes, inner=[Box(sizes=sizes, order=order)]) for sizes, order in ways]
    assert boxes[0].model_dump_json() != boxes[1].model_dump_json()
    assert [pack.enqueue_sync(box).duplicate for box in boxes] == [False, True, False]


def test_the_markers_behind_a_cancelled_job_are_no_jobs(harness):
    assert zoom.enqueue_sync(1).cancel_sync()
    harness.advance_sync(3600)
    assert (harness.drain_sync(), harness.enqueued_sync(), len(app.jobs_sync())) == (0, [], 1)


def test_a_job_sent_under_an_alias_has_the_same_key():
    renamed = App()
    task = renamed.task(lambda key: key, name="new", aliases=["old"], unique=Unique("{key}"))
    with Harness(renamed):
        assert task.enqueue_sync(1).id == renamed.enqueue_sync("old", {"key": 1}).id
