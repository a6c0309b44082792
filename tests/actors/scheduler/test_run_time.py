"""Schedules that are made at run time."""

from datetime import UTC, datetime, timedelta

import pytest

from actorq import App, ConfigError, Cron, Secret, SyncClient, current
from actorq.actors.dispatcher.tables import CALLS, RUNS, SCHEDULE_TAGS
from actorq.testing import Harness
from actorq.wire.addresses import DISPATCHER, SCHEDULER
from actorq.wire.codec import encode
from actorq.wire.cron import Fire, SetSchedule

MINUTE = "@every 1m"


class Site:
    def __init__(self):
        self.app, self.runs = App(), []

        @self.app.task(tags=["user:{user}"])
        def digest(user: int, token: Secret[str] | None = None) -> None:
            self.runs.append((user, token and token.get()))

        self.digest = digest

    def pass_minutes(self, count=1):
        for _ in range(count):
            self.harness.advance_sync(60)
            self.harness.drain_sync()
        runs, self.runs[:] = list(self.runs), []
        return [user if token is None else token for user, token in runs]

    def listed(self, **page):
        return [each.name for each in self.app.schedules_sync(**page)]

    def stored(self):
        store = self.harness.world._stores[DISPATCHER]
        with store.transaction():
            return [row for table in (CALLS, RUNS, SCHEDULE_TAGS) for row in store.rows(table).find()]


@pytest.fixture
def site():
    site = Site()
    with Harness(site.app) as site.harness:
        yield site


def test_a_schedule_ticks_until_it_is_removed_and_leaves_nothing_behind(site):
    site.app.schedule_sync("digest:7", site.digest.bind(7), cron=MINUTE)
    site.app.schedule_sync("digest:8", site.digest.bind(8), cron="@every 2m")
    assert sorted(site.pass_minutes(2)) == [7, 7, 8]
    assert [site.app.unschedule_sync(name) for name in ("digest:7", "digest:7", "digest:8")] == [True, False, True]
    assert (site.pass_minutes(2), site.listed(), site.stored()) == ([], [], [])


def test_a_tick_has_the_schedules_id_and_the_calls_options(site):
    call = site.digest.options(queue="slow", tags=["t"], meta={"a": 1}, delay=5).bind(7)
    site.app.schedule_sync("digest:7", call, cron=MINUTE)
    (info,) = site.app.schedules_sync()
    site.harness.advance_sync(60)
    (job,) = site.harness.enqueued_sync()
    assert (info.task, info.in_code, job.id) == ("digest", False, f"cron:digest:7:{info.next_at:%Y-%m-%dT%H:%M:%SZ}")
    assert (job.queue, sorted(job.tags), job.meta) == ("slow", ["t", "user:7"], {"a": 1})
    assert job.due_at == info.next_at + timedelta(seconds=5)


def test_replacing_a_schedule_changes_its_call_and_keeps_its_next_tick_and_its_pause(site):
    site.app.schedule_sync("d", site.digest.bind(1), cron=MINUTE)
    site.harness.advance_sync(30)
    site.app.schedule_sync("d", site.digest.bind(2), cron=MINUTE)
    site.harness.advance_sync(30)
    assert [job.args for job in site.harness.enqueued_sync()] == [{"user": 2}]
    site.app.pause_schedule_sync("d")
    site.app.schedule_sync("d", site.digest.bind(3), cron="@every 2m")
    assert site.pass_minutes(3) == [2]
    site.app.resume_schedule_sync("d")
    assert site.pass_minutes(3) == [3]


def test_only_a_schedules_own_last_job_makes_it_skip_a_tick(site):
    site.app.schedule_sync("a", site.digest.bind(1), cron=MINUTE)
    site.app.schedule_sync("b", site.digest.bind(2), cron=Cron(MINUTE, overlap=True))
    site.harness.advance_sync(120)
    assert sorted(site.pass_minutes()) == [1, 2, 2, 2]
    assert sorted(site.pass_minutes()) == [1, 2]


@pytest.mark.parametrize(("missed", "count"), [("once", 1), ("skip", 0), ("all", 3)])
def test_missed_ticks_follow_the_rule(site, missed, count):
    site.app.schedule_sync("d", site.digest.bind(1), cron=Cron(MINUTE, missed=missed, overlap=True))
    site.harness.advance_sync(200, jump=True)
    assert len(site.harness.enqueued_sync()) == count


def test_the_count_of_runs_starts_again_only_when_the_schedule_changes(site):
    def schedule(user):
        site.app.schedule_sync("d", site.digest.bind(user, Secret("s")), cron=Cron(MINUTE, max_runs=2))

    schedule(1)
    assert site.pass_minutes(3) == ["s", "s"]
    schedule(1)
    assert [(each.next_at, each.in_code) for each in site.app.schedules_sync()] == [(None, False)]
    schedule(2)
    assert site.pass_minutes(3) == ["s", "s"]


def test_no_tick_comes_after_until(site):
    site.app.schedule_sync("d", site.digest.bind(1), cron=Cron(MINUTE, until=site.harness.now + timedelta(seconds=150)))
    assert site.pass_minutes(4) == [1, 1]


def test_a_purge_removes_the_schedules_with_its_tag_and_a_cancel_does_not(site, monkeypatch):
    monkeypatch.setattr("actorq.actors.dispatcher.schedules.PAGE", 2)
    site.harness.attach(client := SyncClient())
    for index in range(5):
        client.schedule(f"by name {index}", client.bind("digest", {"user": 7}), cron=MINUTE)
    site.app.schedule_sync("own tag", site.digest.options(tags=["user:7"]).bind(1), cron=MINUTE)
    site.app.schedule_sync("moved", site.digest.bind(7), cron=MINUTE)
    site.app.schedule_sync("moved", site.digest.bind(70), cron=MINUTE)
    site.app.cancel_tag_sync("user:7")
    assert len(site.pass_minutes()) == 7
    site.app.purge_tag_sync("user:7")
    assert (site.listed(), site.pass_minutes(), len(site.stored())) == (["moved"], [70], 3)


def test_a_schedule_made_in_a_job_outlives_a_cancel_of_that_jobs_tag(site):
    @site.app.task(tags=["signup"])
    async def sign_up() -> None:
        await site.app.schedule(f"digest:{current().attempt}", site.digest.bind(7), cron=MINUTE)

    sign_up.enqueue_sync()
    site.harness.drain_sync()
    site.app.cancel_tag_sync("signup")
    assert site.pass_minutes() == [7]


def test_a_schedules_secret_is_stored_encrypted_and_a_bare_one_is_erased(site):
    site.app.schedule_sync("a", site.digest.bind(1, Secret("hunter2")), cron=MINUTE)
    with pytest.raises(ConfigError, match="'token' of digest has a secret that was not encrypted"):
        site.app.schedule_sync("b", site.app.bind("digest", {"user": 2, "token": "hunter2"}), cron=MINUTE)
    site.app.schedule_sync("c", site.app.bind("later", {"token": "hunter2"}), cron=MINUTE)

    @site.app.task
    def later(token: Secret[str]) -> None:
        pass

    site.harness.advance_sync(60)
    site.harness.drain_sync(raise_errors=False)
    assert site.runs == [(1, "hunter2")]
    assert b"hunter2" not in encode(site.stored())


def test_schedules_are_listed_a_page_at_a_time(site):
    for user in range(5):
        site.app.schedule_sync(f"d:{user}", site.digest.bind(user), cron=MINUTE)
    assert (site.listed(limit=2), site.listed(after="d:1", limit=2)) == (["d:0", "d:1"], ["d:2", "d:3"])


def test_a_late_message_neither_runs_nor_revives_a_removed_or_replaced_schedule(site):
    world, rule = site.harness.world, Cron(MINUTE).rule
    site.app.schedule_sync("replaced", site.digest.bind(1), cron="@every 1h")
    world.send(DISPATCHER, Fire("replaced", world.clock.now(), rule, in_code=False))
    world.send(SCHEDULER, SetSchedule("removed", 1, rule, "digest"))
    assert (site.pass_minutes(), site.listed()) == ([], ["replaced"])


def test_a_schedule_in_new_code_takes_the_place_of_one_with_its_name(site, caplog):
    site.app.schedule_sync("nightly", site.digest.bind(1), cron=MINUTE)

    @site.app.task(cron=MINUTE)
    def nightly() -> None:
        site.runs.append((0, None))

    site.harness.drain_sync()
    assert site.pass_minutes() == [0]
    assert "Removed the schedule 'nightly'" in caplog.text
    with pytest.raises(ConfigError, match="in its task's code"):
        site.app.unschedule_sync("nightly")


def test_bad_input_is_refused_with_the_fix_and_stores_nothing(site):
    site.harness.attach(client := SyncClient())
    call = site.digest.bind(1)
    for name, given, cron, message in [
        ("d", call, "0 25 * * *", "no hour '25'. Use 0 to 23"),
        ("d", call, "CRON_TZ=Europe/Olso 0 9 * * *", "Did you mean 'Europe/Oslo'"),
        ("d", call, None, "cron must be an expression"),
        ("d", call, "0," * 600 + "0 * * * *", "1,000 characters"),
        ("d", call, Cron(MINUTE, args={"user": 1}), "go in its call"),
        ("d", site.digest, MINUTE, r"task\.bind"),
        ("d", site.digest.options(id="x").bind(1), MINUTE, "takes no id"),
        ("d", site.digest.options(at=datetime(2040, 1, 1, tzinfo=UTC)).bind(1), MINUTE, "no at"),
        ("d", client.bind("digest"), MINUTE, "needs 'user'"),
        ("digest", client.bind("other"), MINUTE, "name of a task"),
        ("", call, MINUTE, "schedule id"),
        (7, call, MINUTE, "schedule id"),
        ("é" * 86, call, MINUTE, "170 bytes"),
    ]:
        with pytest.raises(ConfigError, match=message):
            client.schedule(name, given, cron=cron)
    assert site.stored() == []
