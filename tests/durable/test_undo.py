import asyncio
import time
from dataclasses import dataclass
from datetime import timedelta
from types import SimpleNamespace

import pytest

from actorq import ConfigError, Discard, Permanent, WrongState, current, durable
from tests.support.durable import stored_steps


@dataclass
class Booking:
    what: str
    key: str


@pytest.fixture
def saga(app, ran):
    @app.task
    def unbook(booking: Booking) -> None:
        ran.append(f"undo {booking.what}")
        assert not current().tags and current().deadline is None
        if booking.what == "hotel":
            raise Permanent("the hotel is gone")

    @durable.step(undo=unbook)
    def book(what: str, key: str = "") -> Booking:
        ran.append(what)
        return Booking(what, key)

    @app.task(tags=["user:7"])
    def trip() -> None:
        for what in ("flight", "hotel", "car"):
            book(what)
        if (verdict := durable.wait_for_sync("verdict")) != "fine":
            raise {"bury": Permanent, "discard": Discard}[verdict]

    return SimpleNamespace(book=book, unbook=unbook, trip=trip)


BAD_ENDINGS = {
    "buried": lambda app, job: job.signal_sync("verdict", "bury"),
    "discarded": lambda app, job: job.signal_sync("verdict", "discard"),
    "cancelled": lambda app, job: job.cancel_sync(),
    "cancelled by tag": lambda app, job: app.cancel_tag_sync("user:7"),
    "cancelled with its queue": lambda app, job: app.cancel_queue_sync("default"),
    "purged": lambda app, job: app.purge_tag_sync("user:7"),
    "buried by hand": lambda app, job: app.bury_sync(job.id),
    "deleted": lambda app, job: app.delete_sync(job.id),
}


@pytest.mark.parametrize("ending", BAD_ENDINGS)
def test_however_a_job_ends_badly_its_steps_are_undone_newest_first(app, harness, saga, ran, ending, caplog):
    job = saga.trip.options(deadline=3600).enqueue_sync()
    harness.drain_sync()
    BAD_ENDINGS[ending](app, job)
    harness.drain_sync(raise_errors=False)

    assert ran == ["flight", "hotel", "car", "undo car", "undo hotel", "undo flight"]
    assert "undoes step 'book'" in caplog.text


def test_a_job_that_is_done_undoes_nothing_and_its_steps_go_when_it_is_pruned(harness, saga, ran):
    saga.trip.enqueue_sync().signal_sync("verdict", "fine")
    harness.drain_sync()
    assert (ran, len(stored_steps(harness))) == (["flight", "hotel", "car"], 6)

    harness.advance_sync(timedelta(days=9))
    assert stored_steps(harness) == []


def test_a_purge_erases_the_steps_and_the_undo_jobs_once_those_have_ended(app, harness, saga):
    job = saga.trip.enqueue_sync()
    job.signal_sync("private", "text")
    harness.drain_sync()
    app.purge_tag_sync("user:7")
    assert [each.args["booking"]["what"] for each in harness.enqueued_sync()] == ["car"]

    harness.drain_sync(raise_errors=False)
    assert [each.reason for each in app.jobs_sync()] == ["purged"] * 4
    assert (stored_steps(harness), job.status_sync().steps) == ([], [])


def test_a_kick_is_refused_during_the_undo_and_then_starts_at_the_oldest_undone_step(app, harness, saga, ran):
    keys, check = [], durable.step(name="check")(lambda: ran.append("check"))

    @app.task
    def order() -> str:
        check()
        keys.append((durable.uuid(), key := durable.uuid()))
        saga.book("flight", str(key))
        seat = durable.wait_for_sync("seat")
        if "undo flight" not in ran:
            raise Permanent
        return seat

    job = order.enqueue_sync()
    job.signal_sync("seat", "7A")
    harness.drain_sync(raise_errors=False, limit=1)
    with pytest.raises(WrongState, match="being undone"):
        app.kick_sync(job.id)
    harness.drain_sync()
    assert [each.state for each in job.status_sync().steps if each.name == "book"] == ["undone"]

    app.kick_sync(job.id)
    harness.drain_sync()
    assert (job.result_sync(), ran) == ("7A", ["check", "flight", "undo flight", "flight"])
    assert [before == after for before, after in zip(*keys, strict=True)] == [True, False]


def test_a_kick_forgets_a_timeout(app, harness):
    @app.task
    def order() -> str:
        try:
            return durable.wait_for_sync("address", timeout=60)
        except TimeoutError:
            durable.sleep_sync(1)
        raise Permanent

    job = order.enqueue_sync()
    harness.drain_sync()
    harness.advance_sync(61)
    harness.drain_sync(raise_errors=False)
    app.kick_sync(job.id)
    job.signal_sync("address", "Oslo")
    harness.drain_sync()

    assert job.result_sync() == "Oslo"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_step_that_returns_after_a_cancel_is_still_saved_and_undone(app, harness, saga, ran, is_async):
    @durable.step(undo=saga.unbook)
    def blocking() -> Booking:
        job.cancel_sync()
        time.sleep(0.05)
        return Booking("flight", "")

    @durable.step(undo=saga.unbook)
    async def awaiting() -> Booking:
        await job.cancel()
        await asyncio.sleep(0.05)
        return Booking("flight", "")

    async def async_order() -> None:
        ran.append(await awaiting())

    job = app.task(async_order if is_async else lambda: ran.append(blocking()), name="order").enqueue_sync()
    harness.drain_sync()

    assert (job.status_sync().state, ran) == ("cancelled", ["undo flight"])


def test_a_step_that_is_still_running_when_another_fails_is_saved_and_undone(app, harness, saga, ran):
    @durable.step(undo=saga.unbook)
    async def slow() -> Booking:
        await asyncio.sleep(0.02)
        return Booking("flight", "")

    @durable.step
    async def broken() -> None:
        raise Permanent

    @app.task
    async def order() -> None:
        await asyncio.gather(slow(), broken())

    order.enqueue_sync()
    harness.drain_sync(raise_errors=False)

    assert ran == ["undo flight"]


def test_an_undo_that_is_no_task_or_does_not_fit_is_refused_before_the_step_runs(app, harness, saga, ran):
    with pytest.raises(ConfigError, match="undo must be a task"):
        durable.step(undo=print)(lambda: None)

    @durable.step(undo=saga.unbook)
    def count() -> int:
        return ran.append("count") or 1

    app.task(lambda: count(), name="misfit").enqueue_sync()
    with pytest.raises(ConfigError, match="returns int, but 'booking' of its undo task"):
        harness.drain_sync()
    assert not ran


def test_a_branch_starts_no_step_after_a_cancel(app, harness, saga, ran):
    @durable.step(undo=saga.unbook)
    async def book(what: str) -> Booking:
        await job.cancel()
        await asyncio.sleep(0.02)
        return Booking(what, "")

    async def branch():
        await book("flight")
        await book("car")

    @app.task
    async def order() -> None:
        await asyncio.gather(branch())

    job = order.enqueue_sync()
    harness.drain_sync()

    assert ran == ["undo flight"]
