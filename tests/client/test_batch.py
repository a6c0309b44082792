# ruff: noqa: F401, F811
import pytest

from actorq import ConfigError, Discard, JobNotFound, SyncClient, Unique, current
from tests.support.flows import app, echoing, harness


@pytest.fixture
def ran():
    return []


@pytest.fixture
def member(app, ran):
    @app.task
    def member(what):
        ran.append(what)
        if what in ("fail", "discard"):
            raise KeyError(what) if what == "fail" else Discard()
        return what

    return member


@pytest.fixture
def reports():
    return []


@pytest.fixture
def report(app, reports):
    return app.task(lambda: reports.append(current().batch), name="report")


def test_on_complete_runs_once_when_members_have_ended_in_every_way(app, echoing, member, report, reports):
    calls = [*map(member.bind, ["fine", "fail", "discard"]), member.options(delay=99).bind("late")]
    batch = app.batch_sync(calls, on_complete=report.bind())
    echoing.drain_sync(raise_errors=False)
    assert (reports, batch.status_sync().ended, batch.callback.status_sync().state) == ([], 3, "waiting")
    batch.member(3).cancel_sync()
    echoing.drain_sync()

    [seen] = reports
    assert (seen.total, seen.done, seen.failed, seen.discarded, seen.cancelled) == (4, 1, 1, 1, 1)
    assert [(error.id, error.error) for error in seen.errors] == [(batch.member(1).id, "KeyError: 'fail'")]
    assert seen == batch.wait_sync(0) == app.get_batch(batch.id).status_sync()
    assert batch.member(0).result_sync() == "fine"


def test_an_empty_batch_completes_at_once(app, echoing, report, reports):
    app.batch_sync([], on_complete=report.bind(), on_progress=report.bind())
    echoing.drain_sync()
    assert [(each.total, each.complete) for each in reports] == [(0, True)]


def test_progress_is_reported_after_each_member_of_a_small_batch(app, echoing, member, report, reports):
    app.batch_sync(map(member.bind, range(3)), on_progress=report.bind())
    echoing.drain_sync()
    assert [(each.ended, each.total) for each in reports] == [(1, 3), (2, 3), (3, 3)]


def test_a_large_batch_has_a_hundred_reports_and_completes_when_it_is_cancelled(app, harness, member, report):
    calls = map(member.options(tags=["all"], delay=9).bind, range(5000))
    batch = app.batch_sync(calls, on_progress=report.bind())
    assert app.cancel_tag_sync("all") == batch.wait_sync().cancelled == 5000
    assert [job.state for job in harness.enqueued_sync()] == ["ready"] * 100


def test_the_same_id_again_finishes_a_batch_that_broke_off_and_adds_nothing_twice(
    app, echoing, member, ran, report, reports
):
    with pytest.raises(ConfigError) as caught:
        app.batch_sync([member.bind(0), "no call"], on_complete=report.bind(), id="night")
    assert "id='night'" in caught.value.__notes__[-1]
    echoing.drain_sync()
    assert (ran, reports, app.get_batch("night").status_sync().sealed) == ([0], [], False)
    for _ in range(2):
        app.batch_sync(map(member.bind, range(2)), on_complete=report.bind(), id="night")
        echoing.drain_sync()
    assert (ran, len(reports)) == ([0, 1], 1)


@pytest.mark.parametrize(("policy", "counts"), [("merge", (3, 0, 0)), ("drop", (1, 2, 0)), ("replace", (2, 0, 1))])
def test_duplicate_members_still_end_and_are_counted(app, echoing, report, reports, policy, counts):
    once = app.task(lambda key: key, name="once", unique=Unique("{key}", on_duplicate=policy))
    once.enqueue_sync("outside")
    app.batch_sync(map(once.bind, ["outside", "inside", "inside"]), on_complete=report.bind())
    assert echoing.drain_sync() == 3
    assert [(each.done, each.discarded, each.cancelled) for each in reports] == [counts]


def test_a_purge_erases_a_members_error_from_its_batch(app, echoing, member):
    batch = app.batch_sync([member.options(tags=["user"]).bind("fail"), member.bind("fail")])
    echoing.drain_sync(raise_errors=False)
    app.purge_tag_sync("user")
    assert [each.error for each in batch.status_sync().errors] == ["purged", "KeyError: 'fail'"]


def test_a_purge_erases_a_members_error_from_a_callback_that_has_yet_to_run(app, echoing, member, report, reports):
    members = [member.options(tags=["user"]).bind("fail"), member.bind("fail")]
    app.batch_sync(members, on_complete=report.options(delay=60).bind())
    echoing.drain_sync(raise_errors=False)
    app.purge_tag_sync("user")
    echoing.advance_sync(60)
    echoing.drain_sync()
    assert [each.error for each in reports[0].errors] == ["purged", "KeyError: 'fail'"]


def test_a_bad_callback_is_refused_before_any_member_is_sent(app, harness, member, report):
    for callback, fix in [(report, r"task\.bind"), (report.options(id="mine").bind(), "has id=")]:
        with pytest.raises(ConfigError, match=fix):
            app.batch_sync([member.bind(1)], on_complete=callback)
    assert harness.enqueued_sync() == []
    with pytest.raises(JobNotFound):
        app.get_batch("none").status_sync()


def test_current_batch_outside_a_callback_says_where_it_works(harness, report):
    report.enqueue_sync()
    with pytest.raises(RuntimeError, match="on_complete"):
        harness.drain_sync()


def test_a_sync_clients_batch_blocks_as_the_client_does(harness, member):
    client = SyncClient()
    harness.attach(client)
    batch = client.batch([client.bind("member", {"what": "a"})], on_complete=client.bind("member", {"what": "z"}))
    harness.drain_sync()

    assert batch.wait(5).done == client.get_batch(batch.id).status().done == 1
    assert (batch.member(0).result(5), batch.callback.result(5)) == ("a", "z")


def test_a_batch_completes_though_its_members_ids_are_in_the_ledger_already(app, harness, member, ran, report, reports):
    app.batch_sync(map(member.bind, ["old", "fail"]), id="night")
    harness.drain_sync(raise_errors=False)
    harness.advance_sync(2 * 86400)
    member.options(id="night:2", delay=9).enqueue_sync("stranger")
    app.batch_sync(map(member.bind, "abc"), on_complete=report.bind(), id="night")
    harness.drain_sync()
    [seen] = reports
    assert (ran[-1], seen.done, [error.id for error in seen.errors]) == ("a", 1, ["night:1", "night:2"])


def test_a_kick_does_not_bring_back_a_batch_that_is_forgotten(app, harness, member, report, reports):
    batch = app.batch_sync([member.bind("fail")], on_complete=report.bind())
    app.bury_sync(batch.callback.id)
    harness.drain_sync(raise_errors=False)
    harness.advance_sync(2 * 86400)
    assert app.kickall_sync() == 2
    assert harness.drain_sync(raise_errors=False) == 2
    assert (app.batches_sync(), batch.callback.status_sync().state, reports) == ([], "cancelled", [])
