"""Queue verbs, on the real actors and a virtual clock."""

from datetime import timedelta

import pytest

from actorq import App, Concurrency, ConfigError, JobNotFound, Permanent, Retry, Unique, WrongState, chain
from actorq.model.envelope import Envelope
from actorq.testing import Harness
from actorq.wire.addresses import raw_queue
from actorq.wire.codec import encode
from actorq.wire.messages import Turn

app = App(retry=Retry(2, backoff=0))
ran, broken = [], set()


def run(name):
    ran.append(name)
    if name in broken:
        raise Permanent(f"{name} is broken")
    return name


@app.task
async def plain(name: str) -> str:
    return run(name)


@app.task(tags=["name:{name}"])
async def tagged(name: str) -> str:
    return run(name)


@app.task(unique=Unique("{name}"))
async def unique(name: str) -> str:
    return run(name)


@app.task(gates=[Concurrency("one", limit=1)])
async def gated(name: str) -> str:
    return run(name)


@app.task
async def stubborn() -> None:
    ran.append("stubborn")
    raise OSError


every_kind = pytest.mark.parametrize("task", [plain, tagged, unique, gated], ids=lambda task: task.name)


@pytest.fixture(autouse=True)
def harness():
    ran.clear()
    broken.clear()
    with Harness(app) as harness:
        yield harness


def status(job):
    return app.job(getattr(job, "id", job)).status_sync()


def counts(queue="q"):
    stats = app.stats_sync()[queue]
    states = ("delayed", "ready", "waiting", "running", "done", "cancelled", "buried")
    return {state: getattr(stats, state) for state in states if getattr(stats, state)}


def take_all(queue="q"):
    return [taken.body for taken in iter(lambda: app.take_sync(queue, wait=0), None)]


def drain(harness):
    harness.drain_sync(raise_errors=False)


def test_any_json_value_is_taken_as_it_was_put_and_in_order():
    bodies = [{"n": 2**80}, [1, "é"], "text", 0.1, None, True]
    ids = [app.put_sync("q", body) for body in bodies]
    assert take_all() == bodies
    app.ack_sync(*ids)
    assert counts() == {"done": len(bodies)}


def test_a_job_put_with_a_delay_cannot_be_taken_early(harness):
    app.put_sync("q", "later", delay=60)
    app.put_sync("q", "now", delay=-5)
    harness.advance_sync(59)
    assert (counts(), take_all()) == ({"delayed": 1, "ready": 1}, ["now"])
    harness.advance_sync(1.1)
    assert take_all() == ["later"]


def test_a_job_that_is_not_acked_in_time_goes_to_the_back(harness):
    first = app.put_sync("q", 1)
    app.put_sync("q", 2)
    app.take_sync("q", timeout=timedelta(minutes=1))
    harness.advance_sync(59)
    assert status(first).state == "running"
    harness.advance_sync(2)
    with pytest.raises(WrongState, match="is ready, and ack needs one that is taken"):
        app.ack_sync(first)
    assert take_all() == [2, 1]


def test_the_timeout_of_an_earlier_take_does_not_end_a_later_one(harness):
    job = app.put_sync("q", 1)
    app.take_sync("q", timeout=10)
    app.delay_sync(job, by=0)
    app.take_sync("q", timeout=100)
    harness.advance_sync(50)
    app.ack_sync(job)
    harness.advance_sync(100)
    assert (counts(), take_all()) == ({"done": 1}, [])


def test_a_deleted_job_is_gone_and_is_not_counted():
    job = app.put_sync("q", 1)
    app.take_sync("q")
    app.delete_sync(job)
    assert (counts(), app.jobs_sync()) == ({}, [])
    with pytest.raises(JobNotFound):
        status(job)


@pytest.mark.parametrize(("first_delay", "low", "high"), [(0, 1, 1), (10, 15, 25), (3000, 3600, 3600)])
def test_a_delay_about_doubles_the_last_within_its_bounds_even_after_a_kick(harness, first_delay, low, high):
    job = app.put_sync("q", "body", delay=first_delay)
    harness.advance_sync(first_delay + 0.1)
    app.bury_sync(app.take_sync("q").id)
    app.kick_sync(job)
    assert take_all() == ["body"]
    app.delay_sync(job)
    assert low - 0.01 <= status(job).due_at.timestamp() - harness.now.timestamp() <= high + 0.01


def test_the_bounds_of_a_delay_can_be_chosen_for_each_call(harness):
    job = app.put_sync("q", "body")
    for expected in (20, 25):
        app.delay_sync(app.take_sync("q").id, shortest=20, longest=25)
        assert status(job).due_at.timestamp() - harness.now.timestamp() == pytest.approx(expected, abs=0.01)
        harness.advance_sync(expected + 0.1)


def test_kickall_takes_the_buried_jobs_of_one_queue_and_no_delayed_ones():
    app.bury_sync(app.put_sync("q", 1), app.put_sync("q", 2), app.put_sync("other", 3))
    app.put_sync("q", 4, delay=60)
    assert app.kickall_sync("q") == 2
    assert (sorted(take_all()), counts("other")) == ([1, 2], {"buried": 1})
    assert (app.kickall_sync(), app.kickall_sync()) == (1, 0)


def test_one_id_that_cannot_take_a_verb_leaves_all_the_others_as_they_were():
    buried, ready = app.put_sync("q", 1), app.put_sync("q", 2)
    app.bury_sync(buried)
    with pytest.raises(WrongState, match=ready):
        app.kick_sync(buried, ready)
    with pytest.raises(JobNotFound, match="nothing"):
        app.delete_sync(buried, "nothing")
    assert counts() == {"buried": 1, "ready": 1}


def test_a_job_that_cannot_be_read_is_buried_and_does_not_stop_a_take(harness):
    world, not_json = harness.world, encode(Envelope("odd", "actorq.raw", "q", b"{", 1.0))
    for job in (b"junk", not_json):
        world.send(raw_queue("q"), Turn(job))
    app.put_sync("q", "good")
    assert (take_all(), counts()) == (["good"], {"buried": 2, "running": 1})


def test_taking_one_job_of_a_parcel_leaves_the_rest_in_order_for_workers(harness):
    app.enqueue_many_sync(plain.bind(name) for name in "abcd")
    taken = app.take_sync("default")
    drain(harness)
    assert (taken.task, taken.body, ran) == ("plain", {"name": "a"}, list("bcd"))


@every_kind
def test_a_task_job_that_is_taken_and_acked_never_runs_and_frees_what_it_held(harness, task):
    job = task.enqueue_sync("a")
    app.ack_sync(app.take_sync("default").id)
    again = task.enqueue_sync("a")
    drain(harness)
    assert (status(job).state, status(again).state, again.duplicate, ran) == ("done", "done", False, ["a"])
    assert app.tags_sync() == {}


@every_kind
@pytest.mark.parametrize("verb", ["delete", "bury", "delay"])
def test_a_ready_job_is_kept_from_workers_and_runs_once_if_it_comes_back(harness, task, verb):
    job = task.enqueue_sync("a")
    getattr(app, f"{verb}_sync")(job.id)
    drain(harness)
    assert ran == []
    if verb == "bury":
        app.kick_sync(job.id)
    elif verb == "delete":
        assert not task.enqueue_sync("a").duplicate
    harness.advance_sync(2)
    drain(harness)
    assert (ran, counts("default"), app.tags_sync()) == (["a"], {"done": 1}, {})


def test_a_cancelled_job_that_was_taken_does_not_come_back(harness):
    job = tagged.enqueue_sync("a")
    app.take_sync("default", timeout=10)
    assert app.cancel_tag_sync("name:a") == 1
    harness.advance_sync(11)
    drain(harness)
    assert (status(job).state, ran) == ("cancelled", [])


def test_a_kick_gives_a_job_all_its_attempts_again(harness):
    job = stubborn.enqueue_sync()
    drain(harness)
    app.kick_sync(job.id)
    drain(harness)
    assert (len(ran), status(job).state) == (4, "buried")
    assert "kicked" in [each.event for each in status(job).history]


def test_a_kicked_job_is_covered_by_later_cancels_only(harness):
    jobs = [tagged.enqueue_sync(name) for name in "ab"]
    app.bury_sync(*(job.id for job in jobs))
    app.cancel_tag_sync("name:a")
    app.kickall_sync()
    assert app.cancel_tag_sync("name:b") == 1
    drain(harness)
    assert ran == ["a"]


def test_a_kicked_unique_job_follows_the_one_that_has_its_key_now(harness):
    old = unique.enqueue_sync("a")
    app.bury_sync(old.id)
    new = unique.enqueue_sync("a")
    app.kick_sync(old.id)
    drain(harness)
    assert (ran, status(old).result, status(old).reason) == (["a"], "a", f"merged into job {new.id}")


def test_a_kicked_member_runs_again_and_its_batch_stays_as_it_ended(harness):
    broken.add("b")
    batch = app.batch_sync([plain.bind("a"), plain.bind("b")], on_complete=plain.bind("callback"))
    drain(harness)
    broken.clear()
    assert app.kickall_sync() == 1
    drain(harness)
    assert ran == ["a", "b", "callback", "b"]
    assert (batch.status_sync().done, batch.status_sync().failed) == (1, 1)


def test_kickall_runs_a_buried_step_and_the_steps_that_it_had_cancelled(harness):
    broken.add("b")
    chain(*map(plain.bind, "abc")).enqueue_sync()
    drain(harness)
    broken.clear()
    app.kickall_sync()
    drain(harness)
    assert (ran, counts("default")) == (list("abbc"), {"done": 3})


def test_a_step_that_was_buried_while_it_waited_still_waits_after_a_kick(harness):
    chain(plain.options(delay=60).bind("a"), plain.bind("b")).enqueue_sync()
    [second] = app.jobs_sync(state="waiting")
    app.bury_sync(second.id)
    app.kick_sync(second.id)
    drain(harness)
    harness.advance_sync(61)
    drain(harness)
    assert ran == ["a", "b"]


def test_deleting_a_member_lets_its_batch_complete(harness):
    batch = app.batch_sync([plain.options(delay=60).bind("a")], on_complete=plain.bind("callback"))
    assert app.apply_to_all_sync("delete", state="delayed") == 1
    drain(harness)
    assert (ran, batch.status_sync().cancelled) == (["callback"], 1)


@pytest.mark.parametrize(("verb", "left"), [("cancel", {"cancelled": 1}), ("delete", {}), ("bury", {"buried": 1})])
def test_a_dry_run_counts_what_the_real_one_changes(verb, left):
    for user in (7, 70, 8):
        app.put_sync("q", {"user": user})
    assert (app.apply_to_all_sync(verb, match="user=7", dry_run=True), counts()) == (1, {"ready": 3})
    assert (app.apply_to_all_sync(verb, match="user=7"), counts()) == (1, {"ready": 2} | left)
    assert take_all() == [{"user": 70}, {"user": 8}]


def test_a_mistyped_queue_state_or_verb_is_refused():
    for call, hint in [
        (lambda: app.pause_sync("defualt"), "Did you mean 'default'"),
        (lambda: app.kickall_sync("defualt"), "Did you mean 'default'"),
        (lambda: app.jobs_sync(state="burried"), "Did you mean 'buried'"),
        (lambda: app.apply_to_all_sync("kik"), "verb 'kik'. Did you mean 'kick'"),
    ]:
        with pytest.raises(ConfigError, match=hint):
            call()


def test_a_job_says_why_it_waits():
    job = plain.enqueue_sync("a")
    assert status(job).reason == "no worker serves queue 'default'"
    app.pause_sync("default")
    assert status(job).reason == "queue 'default' is paused"
    with pytest.raises(WrongState, match="paused"):
        app.take_sync("default")
    app.resume_sync("default")
    assert status(app.put_sync("q", 1)).reason == "nobody has taken it yet"
    assert status(app.take_sync("default")).reason == "taken, and not yet acked"
    assert status(app.enqueue_sync("new")).reason == "no worker has a task 'new'"


def test_a_search_by_tag_pages_through_live_and_ended_jobs():
    ids = [app.put_sync("q", number, tags=["t"] if number % 10 else []) for number in range(100)]
    app.bury_sync(*ids[:50])
    assert sorted(int(job.args) for job in app.jobs_sync(tag="t", limit=1000)) == [n for n in range(100) if n % 10]
    assert len(app.jobs_sync(tag="t", state="buried", limit=1000)) == 45
