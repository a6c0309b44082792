"""These share one worker process, in which a long job runs throughout. Nothing may disturb it."""

import contextlib
import json

import aio_pika
import pytest

from actorq import InvalidArguments
from actorq.wire.addresses import DISPATCHER
from tests.apps import unruly
from tests.support.fleet import Fleet
from tests.support.queues import on_channel


@pytest.fixture(scope="module")
def fleet(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.use(unruly.app)
        fleet.start("actor", "all")
        fleet.pool = fleet.worker("tests.apps.unruly:app", "--concurrency", 4)
        fleet.bystander = fleet.started(unruly.hold.bind())
        yield fleet


@pytest.fixture(autouse=True)
def same_process_throughout(fleet):
    yield
    (job := unruly.echo.enqueue_sync()).result_sync(60)
    [bystander] = fleet.journal.read("start", id=fleet.bystander.id)
    assert fleet.journal.read("echo", id=job.id)[0]["pid"] == bystander["pid"]
    assert not fleet.journal.read("interrupted", id=fleet.bystander.id)


def interruptions(fleet, job):
    return [line["by"] for line in fleet.journal.read("interrupted", id=job.id)]


def await_cancel(fleet, job):
    """Cancel the job, and return once its worker has acted on that, as the later cancel of another job shows."""
    other = fleet.started(unruly.hold.bind())
    fleet.await_state(job, "running")
    assert job.cancel_sync()
    assert other.cancel_sync(wait=True)


@pytest.mark.parametrize("kind", unruly.holders)
@pytest.mark.parametrize("why", ["timeout", "cancel"])
def test_a_job_that_never_checks_is_stopped_and_cleans_up(fleet, kind, why):
    job = fleet.started(unruly.holders[kind].options(timeout=0.4 if why == "timeout" else None).bind())

    if why == "cancel":
        assert job.cancel_sync(wait=True)
        assert job.status_sync().state == "cancelled"
    else:
        assert "ran past its timeout" in fleet.await_state(job, "buried").error

    assert interruptions(fleet, job) == ["CancelledError" if kind.startswith("async") else "Interrupted"]


@pytest.mark.parametrize("pastime", unruly.PASTIMES)
def test_a_def_job_is_stopped_whatever_it_does_and_leaves_nothing_locked(fleet, pastime):
    job = unruly.keep_busy.options(timeout=0.2).enqueue_sync(pastime)

    assert "timed out" in fleet.await_state(job, "buried").error
    assert interruptions(fleet, job) == ["Interrupted"]


def test_an_import_is_left_to_finish(fleet):
    source = "from tests.apps.unruly import *\nnote('importing')\nwait_for('import')\nnote('imported')\n"
    (fleet.folder / "slow_module.py").write_text(source)
    job = fleet.started(unruly.import_slowly.bind(str(fleet.folder)), "importing")

    await_cancel(fleet, job)
    fleet.journal.open("import")

    fleet.await_state(job, "cancelled")
    assert fleet.journal.read("imported")
    assert interruptions(fleet, job) == ["Interrupted"]


@pytest.mark.parametrize("kind", unruly.shielders)
def test_an_interruption_comes_at_the_end_of_a_shielded_block(fleet, kind):
    job = fleet.started(unruly.shielders[kind].bind(f"shield-{kind}"), "shielded")

    await_cancel(fleet, job)
    fleet.journal.open(f"shield-{kind}")

    fleet.await_state(job, "cancelled")
    counts = [len(fleet.journal.read(event, id=job.id)) for event in ("finished", "interrupted", "went on")]
    assert counts == [1, 1, 0]


def test_a_shield_ends_with_the_cleanup_time(fleet):
    job = fleet.started(unruly.shield_briefly.bind("never"), "shielded")
    assert job.cancel_sync(wait=True)
    assert interruptions(fleet, job) == ["Interrupted"]


def test_a_timeout_can_be_given_by_name_in_plain_json_and_on_the_command_line(fleet):
    by_name = fleet.client.enqueue("hold", timeout=0.1).id
    message = aio_pika.Message(json.dumps({"task": "hold", "id": "plain", "timeout": 0.1}).encode())
    on_channel(fleet, lambda channel: channel.default_exchange.publish(message, fleet.topology.name(DISPATCHER)))
    by_command = fleet.cli("enqueue", "hold", "--timeout", "0.1").stdout.strip()

    for job_id in (by_name, "plain", by_command):
        fleet.journal.wait_for("interrupted", id=job_id)
        assert "ran past its timeout" in fleet.await_state(job_id, "buried").error


def test_nothing_passes_between_jobs_through_their_asyncio_task():
    calls = [unruly.use_session.bind()] * 20 + [unruly.cancel_later.bind(), unruly.nap.bind(0.2)] * 3
    batch = [call.enqueue_sync() for call in calls]
    assert [job.result_sync(60) for job in batch] == [job.id for job in batch[:20]] + [None] * 6


@pytest.mark.parametrize("parent", [unruly.parent, unruly.blocking_parent], ids=["async", "def"])
def test_more_jobs_than_slots_can_each_wait_for_a_child(parent):
    unruly.app.pause_sync("default")
    jobs = [parent.enqueue_sync(number) for number in range(12)]
    unruly.app.resume_sync("default")
    assert [job.result_sync(60) for job in jobs] == list(range(12))


def test_an_error_whose_attributes_raise_fails_only_its_attempt(fleet):
    assert "Secretive: no" in fleet.await_state(unruly.raise_secretive.enqueue_sync(), "buried").error


def test_a_job_that_cannot_fill_its_gates_name_is_refused_or_else_buried_unrun(fleet):
    with pytest.raises(InvalidArguments):
        unruly.fetch.enqueue_sync([])
    job = fleet.client.enqueue("fetch", {"urls": []})

    assert "urls" in fleet.await_state(job, "buried").explanation
    assert not fleet.journal.read("start", id=job.id)


def test_a_printed_line_shows_while_its_job_still_runs(fleet):
    job = unruly.shout.enqueue_sync("said aloud")
    fleet.await_log(fleet.pool, "said aloud")
    assert job.cancel_sync(wait=True)


@pytest.mark.parametrize("why", ["timeout", "cancel"])
def test_a_callback_that_hangs_is_stopped_and_its_job_is_done(fleet, why):
    job = unruly.hang_after.options(timeout=0.4 if why == "timeout" else None).enqueue_sync()
    fleet.journal.wait_for("start", 2, id=job.id)

    if why == "cancel":
        job.cancel_sync(wait=True)

    fleet.await_state(job, "done")
    assert interruptions(fleet, job) == ["Interrupted"]


@pytest.mark.parametrize("when", ["running", "delayed"])
def test_a_cancel_by_tag_runs_the_callback_once_and_spares_what_that_enqueues(fleet, when):
    call = unruly.order.options(tags=[when], delay=3600 if when == "delayed" else 0).bind(7, "never")
    job = fleet.started(call) if when == "running" else call.enqueue_sync()

    assert unruly.app.cancel_tag_sync(when, wait=True) == 1

    [line] = fleet.journal.wait_for("cancelled", id=job.id)
    assert line["args"] == {"number": 7, "latch": "never"}
    assert unruly.app.job(line["refund"]).result_sync(60) == 7
    assert len(fleet.journal.read("cancelled", id=job.id)) == 1
