"""Durable functions and workflows whose jobs have order keys and unique keys."""

import pytest

from actorq import JobFailed, Permanent, Unique, chain, durable


@pytest.fixture
def note(app, ran):
    @app.task(order_by="{key}")
    def note(key: int, text: str = "undone") -> None:
        ran.append(text)

    return note


def test_undo_jobs_with_the_order_key_of_their_buried_job_go_ahead_of_it(app, harness, ran, note):
    charge = durable.step(name="charge", undo=note)(lambda: 1)

    @app.task(order_by="{key}")
    def order(key: int) -> None:
        charge(), charge()
        if not ran:
            raise Permanent("as planned")
        ran.append("ordered")

    job = order.enqueue_sync(1)
    note.enqueue_sync(1, "later")
    harness.drain_sync(raise_errors=False)
    assert ran == ["undone", "undone"]

    app.kick_sync(job.id)
    harness.drain_sync()
    assert ran == ["undone", "undone", "ordered", "later"]


def test_the_child_of_an_undo_job_goes_ahead_of_the_buried_job_too(app, harness, ran, note):
    @app.task
    def refund(key: int) -> None:
        durable.call_sync(note.bind(key))

    charge = durable.step(name="charge", undo=refund)(lambda: 1)

    @app.task(order_by="{key}")
    def order(key: int) -> None:
        charge()
        raise Permanent("as planned")

    order.enqueue_sync(1)
    harness.drain_sync(raise_errors=False)

    assert ran == ["undone"]


def test_an_on_failure_call_and_an_undo_job_both_go_ahead_of_the_buried_step(app, harness, ran, note):
    @app.task(order_by="{key}")
    def refund(key: int) -> None:
        durable.sleep_sync(60)
        ran.append("refunded")

    charge = durable.step(name="charge", undo=refund)(lambda: 1)

    @app.task(order_by="{key}")
    def order(key: int) -> None:
        charge()
        raise Permanent("as planned")

    chain(order.bind(1)).enqueue_sync(on_failure=note.bind(1, "alerted"))
    note.enqueue_sync(1, "later")
    harness.drain_sync(raise_errors=False)

    assert sorted(ran) == ["alerted", "refunded"]


@pytest.mark.parametrize("option", [{"order_by": "{key}"}, {"unique": Unique("{key}")}], ids=["order", "unique"])
@pytest.mark.parametrize("how", ["grandchild", "delayed", "after a duplicate"])
def test_a_descendant_with_the_key_of_a_job_that_waits_for_it_is_cancelled(app, harness, option, how):
    def call_again(key, delay=None):
        try:
            return durable.call_sync(again.options(delay=delay).bind(key, is_child=True))
        except JobFailed as error:
            return error.status.reason

    @app.task
    def between(key: int) -> str:
        return call_again(key)

    @app.task(**option)
    def again(key: int, is_child: bool = False) -> str:
        if is_child:
            return "it ran"
        if how == "after a duplicate":
            again.enqueue_sync(key, is_child=True)
        if how == "grandchild":
            return durable.call_sync(between.bind(key))
        return call_again(key, 5 if how == "delayed" else None)

    job = again.enqueue_sync(1)
    harness.drain_sync()

    assert job.status_sync().state == "done"
    assert job.result_sync().endswith(f"key of job {job.id}, which waits for it")


def test_a_duplicate_that_follows_a_waiting_job_keeps_its_place_in_their_line(app, harness, ran, note):
    @app.task(order_by="{key}", unique=Unique("{key}", on_duplicate="follow"))
    def refresh(key: int, text: str) -> None:
        if text == "first":
            durable.wait_for_sync("go")
        ran.append(text)

    first = refresh.enqueue_sync(1, "first")
    harness.drain_sync()
    refresh.enqueue_sync(1, "second")
    note.enqueue_sync(1, "third")
    first.signal_sync("go", True)
    harness.drain_sync()

    assert ran == ["first", "second", "third"]
