import contextlib
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from unittest import mock

import freezegun
import pytest
import time_machine

from actorq import App, AttemptTimeout, Concurrency, RateLimit, Retry, current
from actorq.testing import Harness
from tests.support.fleet import ROOT

pytestmark = pytest.mark.timeout(60)

PAST, FUTURE = datetime(2001, 2, 3, tzinfo=UTC), datetime(2091, 2, 3, tzinfo=UTC)
HOUR = timedelta(hours=1)
FREEZERS = {
    "freezegun": freezegun.freeze_time,
    "time-machine": lambda at: time_machine.travel(at, tick=False),
    "mock": lambda at: mock.patch("time.time", return_value=at.timestamp()),
}


@pytest.fixture
def app():
    return App(retry=Retry(attempts=1))


@pytest.fixture(params=FREEZERS)
def freeze(request):
    return FREEZERS[request.param]


def test_the_clock_stands_still_but_for_advance(app):
    with Harness(app) as harness:
        opened = harness.now
        assert abs(opened.timestamp() - time.time()) < 30
        harness.advance_sync(HOUR)
        assert harness.now == opened + HOUR


@pytest.mark.parametrize("at", [PAST, FUTURE], ids=["past", "future"])
@pytest.mark.parametrize("frozen_first", [True, False], ids=["frozen first", "opened first"])
def test_delays_and_gates_follow_frozen_time(app, freeze, at, frozen_first):
    stamp = app.task(lambda: current().enqueued_at.timestamp(), name="stamp", gates=[RateLimit("api", rate=1, per=60)])
    with contextlib.ExitStack() as stack:
        harness = Harness(app)
        for each in (freeze(at), harness)[:: 1 if frozen_first else -1]:
            stack.enter_context(each)
        assert harness.now == at
        job = stamp.options(at=at + HOUR).enqueue_sync()
        assert (harness.drain_sync(), job.status_sync().state) == (0, "delayed")

        with freeze(at + HOUR):
            assert (harness.drain_sync(), job.result_sync()) == (1, at.timestamp())
        harness.advance_sync(60)
        assert harness.now == at + timedelta(seconds=60)


@pytest.mark.anyio
async def test_under_frozen_time_datetimes_travel_and_timeouts_fire(app, freeze):
    @app.task
    def echo(when: datetime) -> datetime:
        return when

    @app.task(timeout=0.02)
    def spin():
        while True:
            pass

    with freeze(PAST), Harness(app) as harness:
        job = await echo.enqueue(now := datetime.now(UTC))
        await spin.enqueue()
        with pytest.raises(AttemptTimeout):
            await harness.drain(raise_errors=True)
        assert await job.result() == now


def test_work_goes_on_after_the_clock_has_gone_back(app, freeze):
    limited = app.task(lambda: None, name="limited", gates=[Concurrency("api", limit=1)], timeout=30)
    with Harness(app) as harness:
        for at in (FUTURE, PAST):
            with freeze(at):
                job = limited.options(delay=5).enqueue_sync()
                harness.advance_sync(120)
                assert (harness.drain_sync(), job.status_sync().state) == (1, "done")


def test_a_harness_that_was_first_imported_in_frozen_time_has_the_right_clock_later():
    program = """
import time, time_machine
with time_machine.travel(1e9, tick=False):
    from actorq import App
    from actorq.testing import Harness
with Harness(App()) as harness:
    assert harness.now == harness.now and abs(harness.now.timestamp() - time.time()) < 30
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
