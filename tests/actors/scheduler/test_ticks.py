"""Schedules, as the dispatcher and the scheduler decide them together."""

from datetime import UTC, datetime

import pytest

from actorq import App, ConfigError, Cron, ScheduleInfo
from actorq.actors.dispatcher.tables import JOBS
from actorq.actors.scheduler import scheduler
from actorq.runtime.committer import Committer
from actorq.testing import Harness
from actorq.wire.addresses import DISPATCHER, SCHEDULER
from actorq.wire.codec import decode_job
from actorq.wire.cron import ListSchedules, PauseSchedule
from actorq.wire.messages import Announce, Gone, TaskInfo
from tests.support.driver import START, Driver
from tests.support.ledger import Ledger, verdict

MINUTELY = "* * * * *"


class Pair:
    """Both actors, with every message between them delivered `copies` times. START is on the hour."""

    def __init__(self, copies):
        self.ledger, self.scheduler, self.copies = Ledger(), Driver(scheduler()), copies
        self.outcome = "done"

    def deploy(self, cron, worker="w1", name="work"):
        tasks = [TaskInfo(name, "default", None, cron and cron.rule), TaskInfo("other", "default")]
        self.ledger.step(Announce(worker, ["default"], tasks))
        self.exchange()

    def go(self, *seconds, away=None):
        """Move to each of these times after START. An actor that is `away` starts afresh when it is back."""
        for each in seconds:
            self.ledger.now = self.scheduler.now = START + each
            if away is not self.scheduler:
                self.scheduler.committer = Committer(self.scheduler.actor, self.scheduler.store, self.scheduler.now)
                self.scheduler.step()
            if away is None:
                self.exchange()

    def exchange(self):
        self.ledger.step(*self.scheduler.take(DISPATCHER) * self.copies)
        if self.outcome:
            self.ledger.step(*(verdict(row.id, self.outcome) for row in self.ledger.rows(JOBS, state="ready")))
        self.scheduler.step(*self.ledger.take(SCHEDULER) * self.copies)

    def ticks(self):
        return sorted(decode_job(row.job).enqueued_at - START for row in self.ledger.rows(JOBS))

    def listed(self):
        return self.scheduler.ask(ListSchedules, list[ScheduleInfo], after="", limit=10)


@pytest.fixture(params=[1, 2], ids=["once", "twice"])
def pair(request, monkeypatch):
    monkeypatch.setattr("actorq.actors.dispatcher.leases.send_tick", lambda step: None)  # No worker expires.
    return Pair(request.param)


def test_each_tick_gives_one_job_through_restarts_and_none_comes_early(pair):
    pair.deploy(Cron(MINUTELY))
    pair.go(59.9)
    assert pair.ticks() == []
    pair.go(60, 60, 60.1, 119.9, 120.5, 121, 180)
    assert pair.ticks() == [60, 120, 180]


@pytest.mark.parametrize("away", ["scheduler", "ledger"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [60, 240]),
        ({"overlap": True}, [60, 240]),
        ({"missed": "skip"}, [240]),
        ({"missed": "all", "overlap": True}, [60, 120, 180, 240]),
    ],
)
def test_ticks_missed_in_an_outage_of_either_actor_run_once_or_as_chosen(pair, away, options, expected):
    pair.deploy(Cron(MINUTELY, **options))
    pair.go(60, 120, 180, away=getattr(pair, away))
    pair.go(210, 240)
    assert pair.ticks() == expected


@pytest.mark.parametrize("away", ["scheduler", "ledger"])
def test_a_tick_that_is_only_late_is_not_skipped_with_those_that_were_missed(pair, away):
    pair.deploy(Cron(MINUTELY, missed="skip"))
    pair.go(60, 120, 180, away=getattr(pair, away))
    pair.go(183, 240)
    assert pair.ticks() == [180, 240]


@pytest.mark.parametrize(("overlap", "expected"), [(False, [60, 180]), (True, [60, 120, 180])])
def test_a_tick_is_skipped_while_the_last_job_has_not_ended(pair, overlap, expected):
    pair.deploy(Cron(MINUTELY, overlap=overlap))
    pair.outcome = None
    pair.go(60, 120)
    pair.outcome = "buried"
    pair.go(130, 180)
    assert pair.ticks() == expected


@pytest.mark.parametrize("task", ["work", "renamed"])
def test_a_schedule_that_is_removed_from_the_code_stops_once_the_old_workers_have(pair, task):
    pair.deploy(Cron(MINUTELY))
    pair.go(60)
    pair.deploy(None, "w2", task)
    pair.ledger.step(Gone("w1", crashed=False))
    pair.go(61, 120, 180)
    assert (pair.ticks(), pair.listed()) == ([60], [])


def test_a_schedule_outlasts_its_workers(pair):
    pair.deploy(Cron(MINUTELY))
    pair.ledger.step(Gone("w1", crashed=False))
    pair.go(1, 60)
    assert pair.ticks() == [60]


def test_a_new_expression_takes_over_and_an_old_worker_does_not_bring_back_its_own(pair):
    pair.deploy(Cron(MINUTELY))
    pair.go(1)
    pair.deploy(Cron("*/2 * * * *"), "w2")
    pair.deploy(Cron(MINUTELY), "w3")
    pair.go(60, 120, 180, 240)
    assert pair.ticks() == [120, 240]


def test_a_pause_lasts_through_a_deploy_and_its_ticks_are_not_made_up_for(pair):
    pair.deploy(Cron(MINUTELY))
    for paused, times in ((True, (60, 130)), (False, (131, 180))):
        for _ in range(pair.copies):
            assert pair.scheduler.ask(PauseSchedule, bool, task="work", paused=paused)
        pair.deploy(Cron(MINUTELY, overlap=True), "w2")
        pair.go(*times)
    assert pair.ticks() == [180]


def test_only_successes_count_towards_max_runs_and_then_no_next_tick_is_listed(pair):
    pair.deploy(Cron(MINUTELY, max_runs=2))
    pair.outcome = "buried"
    pair.go(60)
    pair.outcome = "done"
    pair.go(120, 180)
    assert pair.listed()[0].next_at is None
    pair.deploy(Cron(MINUTELY, max_runs=2), "w2")
    pair.go(240, 300)
    assert pair.ticks() == [60, 120, 180]


def test_no_tick_comes_after_until(pair):
    pair.deploy(Cron(MINUTELY, until=datetime.fromtimestamp(START + 120, UTC)))
    pair.go(60, 120, 180)
    assert (pair.ticks(), pair.listed()[0].next_at) == ([60, 120], None)


def test_an_interval_keeps_its_beat_when_ticks_are_handled_late(pair):
    pair.deploy(Cron("@every 45s"))
    pair.go(47, 93, 135)
    assert pair.ticks() == [45, 90, 135]


def test_a_schedule_follows_its_zone_through_a_change_of_the_clocks(pair):
    pair.go(datetime(2027, 3, 27, tzinfo=UTC).timestamp() - START)
    pair.deploy(Cron("CRON_TZ=Europe/Oslo 0 9 * * *"))
    for tick in ("2027-03-27T08:00:00Z", "2027-03-28T07:00:00Z"):
        pair.go(pair.listed()[0].next_at.timestamp() - START)
        assert pair.ledger[f"cron:work:{tick}"].state == "done"


def test_a_scheduled_task_runs_as_an_ordinary_job_with_its_arguments_queue_and_tags():
    app = App()

    @app.task(cron=Cron("@every 1h", args={"region": "eu"}), queue="reports", tags=["region:{region}"])
    async def digest(region: str) -> str:
        return region

    with Harness(app) as harness:
        harness.advance_sync(3601)
        [job] = harness.enqueued_sync()
        assert (job.queue, job.tags, harness.drain_sync()) == ("reports", ["region:eu"], 1)
        assert app.job(job.id).result_sync() == "eu"
        with pytest.raises(ConfigError, match="Did you mean 'digest'"):
            app.pause_schedule_sync("digets")


@pytest.mark.parametrize(
    ("cron", "hint"),
    [
        (lambda: "61 * * * *", "61"),
        (lambda: 5, "must be an expression"),
        (lambda: "@daily", "args="),
        (lambda: Cron("@daily", missed="some"), "missed must be"),
        (lambda: Cron("@daily", missed="all"), "overlap=True"),
        (lambda: Cron("@daily", max_runs=-1), "max_runs"),
    ],
)
def test_a_bad_schedule_is_refused_when_its_task_is_defined(cron, hint):
    async def digest(region: str) -> None: ...

    with pytest.raises(ConfigError, match=hint):
        App().task(digest, cron=cron())
