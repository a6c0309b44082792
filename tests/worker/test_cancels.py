"""Cancels and unique keys on real processes."""

import contextlib
import itertools
import json
import os
import signal

import aio_pika
import psutil
import pytest

from actorq import ActorUnavailable, JobFailed
from devkit.rabbitmq import RabbitNode
from devkit.relay import Relay
from devkit.waiting import run_blocking
from tests.apps import accounts
from tests.apps.accounts import app
from tests.support.fleet import Fleet

APP = "tests.apps.accounts:app"


def started(fleet, *jobs):
    for job in jobs:
        fleet.journal.wait_for("start", id=job.id)
    return jobs


def endings(*jobs):
    return {(status.state, status.error) for status in (job.status_sync() for job in jobs)}


class TestOnOneFleet:
    @pytest.fixture(scope="class")
    @classmethod
    def fleet(cls, rabbit_url):
        with contextlib.closing(Fleet(rabbit_url)) as fleet:
            fleet.use(app)
            fleet.actors()
            fleet.worker(APP)
            yield fleet

    @pytest.fixture(autouse=True)
    def always_learn_of_duplicates(self, monkeypatch):
        monkeypatch.setattr("actorq.client.enqueue.ADMISSION_TIMEOUT", 30)

    @pytest.mark.parametrize("by", ["tag", "id", "queue"])
    def test_a_cancel_stops_each_kind_of_running_job_for_good(self, fleet, by):
        tasks = (accounts.on_loop, accounts.in_thread, accounts.in_child)
        jobs = started(fleet, *(task.enqueue_sync(by) for task in tasks))
        for job in jobs:
            fleet.await_state(job, "running")

        if by == "id":
            assert all(job.cancel_sync(wait=True) for job in jobs)
        else:
            subject = "default" if by == "queue" else "user:tag"
            assert json.loads(fleet.cli("cancel", by, subject, "--wait", "--json").stdout) == {"cancelled": 3}

        assert endings(*jobs) == {("cancelled", None)}
        assert all(fleet.journal.read("stop", id=job.id) for job in jobs[:2])
        assert not psutil.pid_exists(fleet.journal.read("start", id=jobs[2].id)[0]["pid"])
        accounts.plain.options(tags=[f"user:{by}"]).enqueue_sync().result_sync(timeout=60)
        assert [len(fleet.journal.read("start", id=job.id)) for job in jobs] == [1, 1, 1]

    def test_a_late_child_is_cancelled_unless_it_does_not_inherit(self, fleet):
        started(fleet, accounts.parent.enqueue_sync("parent"))
        assert app.cancel_tag_sync("user:parent") == 1

        [children] = fleet.journal.wait_for("children")
        fleet.await_state(children["heir"], "cancelled")
        fleet.await_state(children["stranger"], "done")
        assert fleet.journal.read("start", id=children["heir"]) == []

    def test_jobs_by_name_and_in_plain_json_get_the_tags_and_key_of_their_task(self, fleet):
        async def publish(body):
            async with await aio_pika.connect(fleet.url) as connection:
                exchange = await (await connection.channel()).get_exchange(fleet.topology.json_exchange)
                await exchange.publish(aio_pika.Message(json.dumps(body).encode()), "")

        [first] = started(fleet, accounts.export.enqueue_sync("named"))
        again = fleet.client.enqueue("export", {"user": "named"})
        run_blocking(publish([{"task": task, "args": {"user": "named"}, "id": task} for task in ("export", "on_loop")]))
        fleet.await_state("on_loop", "running")

        assert (again.id, again.duplicate, fleet.client.job("export").status().id) == (first.id, True, first.id)
        assert fleet.client.list_tag("user:named") == [first.id, "on_loop"]
        assert "Cancelled 2 jobs." in fleet.cli("purge", "tag", "user:named", "--wait").stdout
        assert (first.status_sync().args, fleet.client.count_tag("user:named")) == (None, 0)
        assert "already ended, as cancelled" in fleet.cli("cancel", "job", first.id).stderr

    def test_a_key_is_held_through_the_death_of_its_worker_and_free_afterwards(self, fleet):
        job = accounts.export.enqueue_sync("killed")
        os.kill(fleet.journal.wait_for("start", id=job.id)[0]["pid"], signal.SIGKILL)
        fleet.journal.wait_for("start", 2, id=job.id)
        assert accounts.export.enqueue_sync("killed").duplicate

        fleet.journal.open("killed")
        job.result_sync(timeout=60)
        assert accounts.export.enqueue_sync("killed").duplicate is False

    def test_a_key_is_free_once_its_job_has_timed_out_for_the_last_time(self, fleet):
        fleet.await_state(accounts.overrun.enqueue_sync(), "buried")
        assert accounts.overrun.enqueue_sync().duplicate is False

    def test_nothing_with_its_key_runs_until_a_job_that_ignores_its_timeout_has_stopped(self, fleet):
        first = accounts.stubborn.enqueue_sync("u", 40)
        fleet.journal.wait_for("write", 25, id=first.id, attempt=2)  # By now it has timed out again.
        second = accounts.stubborn.enqueue_sync("u", 0)
        second.result_sync(timeout=60)

        writers = ((line["id"], line["attempt"]) for line in fleet.journal.read("write"))
        assert [writer for writer, _ in itertools.groupby(writers)] == [(first.id, 1), (first.id, 2), (second.id, 1)]


def test_a_cancel_names_the_actor_that_is_away_and_takes_effect_when_it_is_back(fleet):
    fleet.use(app)
    dispatcher = fleet.actors("dispatcher")
    fleet.worker(APP)
    [job] = started(fleet, accounts.on_loop.enqueue_sync("u"))

    with pytest.raises(ActorUnavailable, match="tags actor is not running") as caught:
        app.cancel_tag_sync("user:u")
    assert "is queued" in caught.value.__notes__[0]

    fleet.kill(dispatcher)
    fleet.actors("tags")
    fleet.journal.wait_for("stop")
    fleet.actors("dispatcher")
    with pytest.raises(JobFailed, match="cancelled with tag user:u"):
        job.result_sync(timeout=60)


def test_a_worker_that_is_cut_off_stops_its_tagged_jobs_before_they_go_to_another(fleet):
    fleet.use(app)
    fleet.actors("dispatcher", "tags")
    with contextlib.closing(Relay(fleet.url)) as relay:
        fleet.worker(APP, "--lease", 2, env={"ACTORQ_URL": relay.url})
        job = accounts.on_loop.enqueue_sync("u")
        fleet.await_state(job, "running")

    assert app.cancel_tag_sync("user:u", wait=True) == 1
    assert fleet.journal.read("stop", id=job.id)


def assert_a_new_worker_runs_none(fleet, jobs):
    fleet.worker(APP, "--concurrency", 1)
    last = accounts.plain.enqueue_sync()
    last.result_sync(timeout=60)
    assert [line["id"] for line in fleet.journal.read("start")] == [last.id]
    assert endings(*jobs) == {("cancelled", None)}


def test_a_worker_that_starts_while_tags_is_away_learns_of_cancels_from_the_dispatcher(fleet):
    fleet.use(app)
    actors = fleet.actors("dispatcher", "tags")
    jobs = [accounts.plain.enqueue_sync()]
    assert app.cancel_queue_sync("default") == 1
    jobs.append(accounts.plain.enqueue_sync())
    assert jobs[1].cancel_sync()

    fleet.kill(actors)
    fleet.actors("dispatcher")

    assert_a_new_worker_runs_none(fleet, jobs)


def test_a_cancel_outlasts_the_broker_and_the_actors():
    with RabbitNode() as node, contextlib.closing(Fleet(node.url)) as fleet:
        fleet.use(app)
        actors = fleet.actors()
        jobs = [accounts.on_loop.options(delay=delay).enqueue_sync("u") for delay in (0, 2)]
        assert app.cancel_tag_sync("user:u") == 2

        fleet.kill(actors)
        node.kill()
        node.start()
        fleet.actors()

        assert_a_new_worker_runs_none(fleet, jobs)


def test_a_worker_that_starts_with_no_actor_up_waits_if_a_job_was_cancelled(fleet):
    fleet.use(app)
    actors = fleet.actors()
    cancelled, wanted = accounts.plain.enqueue_sync(), accounts.plain.enqueue_sync()
    assert cancelled.cancel_sync()
    fleet.kill(actors)

    fleet.await_log(fleet.worker(APP), "no actor is there to say which")
    assert not fleet.journal.read("start")
    fleet.actors()

    wanted.result_sync(timeout=60)
    assert [line["id"] for line in fleet.journal.read("start")] == [wanted.id]
