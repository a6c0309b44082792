"""Order, fairness and priority as users meet them, in the harness."""

import json

import pytest

from actorq import App, Concurrency, ConfigError, OrderBy, Permanent, RateLimit, Retry, Unique, current
from actorq.actors.dispatcher.tables import LINES, TENANTS
from actorq.model.envelope import Envelope
from actorq.testing import Harness
from actorq.wire import plain_json
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import encode
from actorq.wire.messages import Turn

pytestmark = pytest.mark.anyio


@pytest.fixture
def app():
    app = App(retry=Retry(3, backoff=10))
    app.ran, app.broken = [], set()
    return app


@pytest.fixture
def harness(app):
    with Harness(app) as harness:
        yield harness


def define(app, name="work", **options):
    async def work(key: str, number: int = 0, failures: int = 0) -> None:
        if (key, number) in app.broken:
            raise Permanent("as planned")
        if current().attempt <= failures:
            raise OSError("as planned")
        app.ran.append(f"{key}{number}")

    return app.task(name=name, **options)(work)


def rows(harness, table):
    store = harness.world._stores[DISPATCHER]
    with store.transaction():
        return store.rows(table).find()


async def test_a_job_that_is_retried_holds_up_its_own_line_and_no_other(app, harness):
    work, other = define(app, order_by="c:{key}"), define(app, "other", order_by="c:{key}", queue="other")
    first = await work.enqueue("a", 1, failures=1)
    second = await other.options(priority=100).enqueue("a", 2)
    await work.enqueue("b", 1)

    await harness.drain()
    status = await second.status()
    assert (app.ran, status.state, status.behind, status.order_key) == (["b1"], "waiting", first.id, "c:a")
    assert [job.id for job in await app.jobs(key="c:a", state="waiting")] == [second.id]

    await harness.advance(10)
    await harness.drain()
    assert app.ran == ["b1", "a1", "a2"]
    assert not rows(harness, LINES) and not rows(harness, TENANTS)


@pytest.mark.parametrize(("verb", "ran"), [("kick", ["a1", "a2"]), ("delete", ["a2"])])
async def test_a_buried_job_blocks_its_line_until_an_operator_acts(app, harness, verb, ran):
    work = define(app, order_by="{key}")
    app.broken.add(("a", 1))
    first, second = await work.enqueue("a", 1), await work.enqueue("a", 2)
    await harness.drain()

    [line] = await app.lines()
    assert (app.ran, line.key, line.length, line.blocked, line.head) == ([], "a", 2, True, first.id)
    assert f"blocked by buried job {first.id}" in (await second.status()).reason
    assert [finding.ids for finding in await app.doctor() if "behind" in finding.detail] == [[first.id]]
    assert (await app.stats())["default"].ready == 0

    app.broken.clear()
    await getattr(app, verb)(first.id)
    await harness.drain()
    assert (app.ran, await app.lines()) == (ran, [])


async def test_with_continue_a_line_goes_on_and_a_kicked_job_joins_at_the_back(app, harness):
    work = define(app, order_by=OrderBy("{key}", on_failure="continue"))
    app.broken.add(("a", 1))
    first, *_ = [await work.enqueue("a", number) for number in (1, 2, 3)]
    await harness.drain(limit=2)
    app.broken.clear()
    await app.kick(first.id)
    await harness.drain()
    assert app.ran == ["a2", "a3", "a1"]


async def test_a_delayed_job_joins_when_it_is_due_and_a_cancelled_one_makes_way(app, harness):
    work = define(app, order_by="{key}")
    await work.options(delay=5).enqueue("a", 0)
    jobs = [await work.enqueue("a", number) for number in range(1, 6)]
    for job in jobs[::2]:
        await job.cancel()
    await harness.advance(5)
    await harness.drain()
    assert app.ran == ["a2", "a4", "a0"]


async def test_a_purge_leaves_nothing_of_a_key(app, harness):
    work = define(app, order_by="{key}", fair_by="{key}", tags=["user:{key}"])
    jobs = [await work.enqueue("a", number) for number in range(3)]
    await app.purge_tag("user:a")
    assert [(await job.status()).order_key for job in jobs] == [None] * 3
    assert not rows(harness, LINES) and not rows(harness, TENANTS)


async def test_a_kicked_job_that_merges_into_one_behind_it_gives_up_its_place(app, harness):
    work = define(app, order_by="{key}", unique=Unique("{key}"))
    app.broken.add(("a", 1))
    first = await work.enqueue("a", 1)
    await harness.drain()
    await work.enqueue("a", 2)
    await app.kick(first.id)
    await harness.drain()
    assert (app.ran, (await first.status()).state) == (["a2"], "done")


async def test_jobs_by_name_keep_their_order_through_a_wait_for_their_task(app, harness, monkeypatch):
    monkeypatch.setattr("actorq.actors.dispatcher.admission.PAGE", 3)
    for number in range(10):
        await app.enqueue("work", {"key": "a", "number": number}, id=f"job {9 - number}")
    define(app, order_by="{key}")
    await harness.drain()
    assert app.ran == [f"a{number}" for number in range(10)]


async def test_a_worker_hands_a_plain_job_of_an_ordered_task_to_its_line(app, harness):
    work = define(app, order_by="{key}")
    first = await work.enqueue("a", 1, failures=1)
    await harness.drain()
    unaware = Envelope("old", "work", "default", b'{"key":"a","number":2}', harness.now.timestamp())
    harness.world.send(work_queue("default"), Turn(encode(unaware)))
    await harness.drain()
    assert (app.ran, (await app.job("old").status()).behind) == ([], first.id)


@pytest.mark.parametrize("in_batch", [False, True])
async def test_a_job_that_waits_for_a_later_one_of_its_own_key_is_told_so(app, harness, in_batch):
    work = define(app, order_by="{key}")

    @app.task(order_by="{key}", retry=Retry(1))
    async def parent(key: str) -> None:
        await ((await app.batch([work.bind(key)])).wait() if in_batch else (await work.enqueue(key)).result())

    job = await parent.enqueue("a")
    await harness.drain()
    assert "would wait for ever" in (await job.status()).error


async def test_tenants_take_turns_by_their_weights(app, harness):
    work = define(app, fair_by="{key}")
    await app.enqueue_many(work.bind("a", number) for number in range(60))
    await app.enqueue_many(work.options(weight=3).bind("b", number) for number in range(30))
    assert [(each.key, each.ready > 25) for each in await app.tenants()] == [("a", True), ("b", True)]
    assert (await app.stats())["default"].ready == 90

    await harness.drain(limit=40)
    assert sum(each[0] == "b" for each in app.ran) in (29, 30)
    assert [each for each in app.ran if each[0] == "a"][:9] == [f"a{number}" for number in range(9)]


async def test_priority_comes_first_and_fair_jobs_take_turns_with_plain_ones(app, harness):
    work, fair = define(app), define(app, "fair", fair_by="{key}")
    await work.options(priority=-1).enqueue("low")
    await app.enqueue_many(task.bind(key) for task, key in [(work, "plain"), (fair, "fair")] for _ in range(2))
    await app.enqueue("work", {"key": "high"}, priority=1)
    [submit] = plain_json.read(json.dumps({"task": "fair", "args": {"key": "top"}, "priority": 9}).encode(), 1.0)
    harness.world.send(DISPATCHER, submit)

    await harness.drain()
    assert app.ran == ["top0", "high0", "plain0", "fair0", "plain0", "fair0", "low0"]


async def test_priority_and_fairness_decide_who_is_next_at_a_gate(app, harness):
    gate = RateLimit("mail", rate=1, per=60)
    letter = define(app, fair_by="{key}", gates=[gate])
    reset = define(app, "reset", priority=10, gates=[gate, Concurrency("other", limit=5)])
    await app.enqueue_many(letter.bind("a", number) for number in range(20))
    await harness.drain()
    late = await letter.enqueue("b")
    assert ((status := await late.status()).state, status.worker) == ("waiting", None)
    await reset.enqueue("reset")

    for _ in range(3):
        await harness.drain()
        await harness.advance(62)
    await harness.drain()
    assert app.ran[:2] == ["a0", "reset0"] and sorted(app.ran[2:]) == ["a1", "b0"]


async def test_one_tenants_retries_do_not_all_go_ahead_of_another_tenant_at_a_gate(app, harness):
    @app.task(fair_by="{key}", gates=[RateLimit("mail", rate=1, per=60, burst=10)])
    def letter(key: str):
        if key == "a" and current().attempt == 1:
            raise ConnectionError
        app.ran.append(key)

    await app.enqueue_many(letter.bind("a") for _ in range(10))
    await harness.drain(raise_errors=False)
    await harness.advance(30)
    await harness.drain()
    await letter.enqueue("b")

    for _ in range(3):
        await harness.advance(62)
        await harness.drain()
    assert sorted(app.ran) == ["a", "a", "b"]


async def test_jobs_that_are_held_back_can_be_taken_paused_and_cancelled(app, harness):
    work = define(app, fair_by="{key}")
    await app.enqueue_many(work.bind("a", number) for number in range(5))
    assert [(await app.take("default", wait=0)).body["number"] for _ in range(2)] == [0, 1]
    await app.pause("default")
    assert await harness.drain() == 0
    assert await app.cancel_queue("default") == 5
    await app.resume("default")
    await work.enqueue("b")
    await harness.drain()
    assert (app.ran, rows(harness, TENANTS)) == (["b0"], [])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"order_by": "{kye}"}, "Did you mean 'key'"),
        ({"fair_by": "{tenant}"}, "not a parameter of work"),
        ({"order_by": ["{key}"]}, "order_by is one template"),
        ({"priority": 101}, "from -100 to 100"),
        ({"weight": 0}, "weight must be a whole number from 1"),
        ({"weight": 3}, "needs fair_by"),
    ],
)
def test_a_wrong_option_of_a_task_is_refused_where_it_is_written(app, options, complaint):
    with pytest.raises(ConfigError, match=complaint):
        define(app, **options)


@pytest.mark.parametrize("options", [{"order_by": ""}, {"fair_by": 7}, {"priority": 0.5}, {"weight": 0}])
def test_a_wrong_option_of_a_call_is_refused_where_it_is_written(app, options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        define(app).options(**options)


def test_a_calls_weight_needs_a_fairness_key_of_its_own_or_of_its_task(app):
    plain, fair = define(app).options(weight=3), define(app, "fair", fair_by="{key}").options(weight=3)

    assert plain.options(fair_by="a").bind("a").options.placement == fair.bind("a").options.placement
    with pytest.raises(ConfigError, match="needs fair_by"):
        plain.bind("a")


async def test_a_weight_by_name_without_a_fairness_key_buries_the_job_and_a_kick_runs_it(app, harness):
    define(app, tags=["key:{key}"])
    job = await app.enqueue("work", {"key": "a"}, weight=3)
    await harness.drain()

    status = await job.status()
    assert (status.state, status.args, status.tags, app.ran) == ("buried", {"key": "a"}, ["key:a"], [])
    assert "needs fair_by" in status.error

    await app.kick(job.id)
    await harness.drain()
    assert app.ran == ["a0"]


async def test_a_weight_by_name_goes_with_the_fairness_key_of_the_task_or_of_the_call(app, harness):
    define(app)
    define(app, "fair", fair_by="{key}")
    await app.enqueue("fair", {"key": "a"}, weight=3)
    await app.enqueue("work", {"key": "b"}, weight=3, fair_by="b")
    await harness.drain()

    assert sorted(app.ran) == ["a0", "b0"]
