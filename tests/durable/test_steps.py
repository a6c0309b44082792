import asyncio
import contextlib
import itertools
import time
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import pydantic
import pytest

from actorq import Discard, Permanent, Retry, Secret, current, durable
from actorq.broker.port import TooLarge
from actorq.durable import run
from actorq.durable.errors import read_error, write_error
from actorq.model.values import ValueType
from actorq.testing.worker import HarnessWorker
from tests.support.durable import stored_steps


class Payment(pydantic.BaseModel):
    amount: Decimal


class Declined(Exception):
    def __init__(self, *, code):
        super().__init__(f"declined with {code}")
        self.code = code


def drain_with_retries(harness):
    for _ in range(10):
        harness.drain_sync(raise_errors=False)
        harness.advance_sync(10)


def test_a_saved_step_does_not_run_again_and_gives_the_value_that_it_returned(app, harness, ran):
    @durable.step
    async def charge(amount: Decimal) -> Payment:
        ran.append(amount)
        return Payment(amount=amount)

    @app.task
    async def order() -> Payment:
        payment = await charge(Decimal("1.50"))
        await durable.sleep(timedelta(days=3))
        return payment

    began, job = harness.now, order.enqueue_sync()
    harness.drain_sync()

    assert (job.result_sync(), ran) == (Payment(amount=Decimal("1.50")), [Decimal("1.50")])
    assert (harness.now - began).days == 3
    steps = [(each.kind, each.name, each.state, each.detail) for each in job.status_sync().steps]
    assert steps == [("step", "charge", "done", '{"amount":"1.50"}'), ("sleep", "sleep", "done", None)]


def test_a_def_task_has_all_the_calls_too(app, harness, ran):
    @durable.step
    def note(text: str) -> str:
        ran.append(text)
        return text

    @app.task
    def double(n: int) -> int:
        return 2 * n

    @app.task
    def everything() -> list[int]:
        note(str(durable.uuid()))
        durable.sleep_sync(60)
        durable.sleep_until_sync(durable.now() + timedelta(hours=1))
        n = durable.wait_for_sync("n", int)
        return durable.call_all_sync([double.bind(n), double.bind(durable.call_sync(double.bind(n)))])

    job = everything.enqueue_sync()
    job.signal_sync("n", 5)
    harness.restart_steps = harness.twice = True
    harness.drain_sync()

    assert (job.result_sync(), len(ran)) == ([10, 20], 1)


def test_outside_a_job_and_inside_another_step_a_step_is_just_the_function(app, harness):
    @durable.step
    def inner(n: int) -> int:
        return n + 1

    @durable.step
    def outer() -> int:
        return inner(1)

    job = app.task(lambda: outer(), name="nested").enqueue_sync()
    harness.drain_sync()

    assert (inner(5), [each.name for each in job.status_sync().steps]) == (6, ["outer"])
    with pytest.raises(RuntimeError, match="only inside a job"):
        durable.sleep_sync(1)


def test_a_run_that_starts_on_one_version_of_its_code_finishes_on_the_next(app, harness, ran):
    def named(name):
        return durable.step(name=name)(lambda *, n=0: ran.append(name) or name)

    first, removed, second, added = map(named, ["first", "removed", "second", "added"])

    def old():
        return [first(), removed(), second(n=1), durable.wait_for_sync("go")]

    def new():
        return [added(), second(n=1), first(), durable.wait_for_sync("go")]

    versions = [old]
    job = app.task(lambda: versions[-1](), name="deployed").enqueue_sync()
    harness.drain_sync()
    versions.append(new)
    job.signal_sync("go", True)
    harness.drain_sync()

    assert (job.result_sync(), ran) == (["added", "second", "first", True], ["first", "removed", "second", "added"])


def test_equal_calls_are_told_apart_by_occurrence_so_a_loop_may_poll(app, harness):
    answers = iter([False, False, True])

    @durable.step
    async def is_ready(wanted: set[str]) -> bool:
        return next(answers)

    @app.task
    async def poll() -> int:
        tries = 1
        while not await is_ready({"a", "b", "c"}):
            await durable.sleep(60)
            tries += 1
        return tries

    job = poll.enqueue_sync()
    harness.drain_sync()

    assert job.result_sync() == 3


def test_concurrent_branches_keep_their_own_values_in_whatever_order_they_are_replayed(app, harness, ran):
    @durable.step
    async def prepare(name: str, seconds: float) -> None:
        await asyncio.sleep(seconds)

    @durable.step
    async def charge(name: str, key: str) -> None:
        ran.append(name)

    async def branch(name, seconds):
        await prepare(name, seconds)
        await charge(name, str(durable.uuid()))

    @app.task
    async def both() -> None:
        await asyncio.gather(branch("slow", 0.02), branch("fast", 0))
        await durable.sleep(5)

    job = both.enqueue_sync()
    harness.drain_sync()

    assert (job.status_sync().state, ran) == ("done", ["fast", "slow"])


def test_a_step_whose_arguments_change_buries_the_job_until_a_kick_accepts_them(app, harness, ran):
    amounts = [1]

    @durable.step
    def charge(amount: int) -> None:
        ran.append(amount)

    @app.task
    def order() -> None:
        try:
            charge(amounts[-1])
        except Exception:
            ran.append("caught")
        amounts.append(2)
        durable.sleep_sync(5)

    job = order.enqueue_sync()
    harness.drain_sync(raise_errors=False)
    status = job.status_sync()
    assert (status.state, ran) == ("buried", [1])
    assert "call 1 of step 'charge' has other arguments" in status.reason

    app.kick_sync(job.id)
    harness.drain_sync()
    assert (job.status_sync().state, ran) == ("done", [1, 2])


def test_a_sleep_of_random_length_ends(app, harness):
    lengths = itertools.count(10)
    job = app.task(lambda: durable.sleep_sync(next(lengths)), name="jitter").enqueue_sync()

    assert (harness.drain_sync(limit=10), job.status_sync().state) == (3, "done")


def test_an_error_that_was_caught_is_raised_again_with_its_type(app, harness, ran):
    @durable.step
    def charge() -> None:
        ran.append("charge")
        raise Declined(code=51)

    @app.task
    def order() -> list:
        try:
            charge()
        except Declined as error:
            durable.sleep_sync(5)
            return [error.code, str(error)]

    job = order.enqueue_sync()
    harness.drain_sync()

    assert (job.result_sync(), ran) == ([51, "declined with 51"], ["charge"])
    assert job.status_sync().steps[0].detail == "Declined: declined with 51"


@dataclass(frozen=True)
class Frozen(Exception):
    code: int


def raised_by(work):
    with pytest.raises(Exception) as caught:
        work()
    return caught.value


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(2, "No such file", "a.txt"),
        KeyError(("a", 1)),
        Frozen(7),
        ExceptionGroup("two", [ValueError("a"), Declined(code=1)]),
        raised_by(b"\xff".decode),
        Discard("quietly"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_errors_survive_storage(error):
    values = ValueType(Any, is_result=True)
    restored = read_error(write_error(error, values), values)

    assert (type(restored), str(restored), vars(restored)) == (type(error), str(error), vars(error))


def test_an_error_that_cannot_be_rebuilt_whole_keeps_its_type():
    values = ValueType(Any, is_result=True)
    for error in (raised_by(lambda: Payment(amount="x")), ValueError(object())):
        assert type(read_error(write_error(error, values), values)) is type(error)


def test_an_error_that_ends_the_attempt_is_forgotten_and_attempts_count_from_the_last_saved_step(app, harness, ran):
    @durable.step
    def flaky(name: str) -> None:
        ran.append(name)
        if ran.count(name) < 3:
            raise OSError(name)

    @durable.step
    def alert(name: str) -> None:
        ran.append("alert")

    @app.task(retry=Retry(4, backoff=1))
    def both() -> None:
        try:
            flaky("a")
        except OSError as error:
            alert("a")
            raise RuntimeError("wrapped") from error
        flaky("b")
        flaky("c")

    job = both.enqueue_sync()
    drain_with_retries(harness)

    assert (job.status_sync().state, ran) == ("done", ["a", "alert", "a", "a", *"bbbccc"])


def test_a_step_that_always_fails_uses_up_the_attempts(app, harness, ran):
    @durable.step
    def broken() -> None:
        ran.append(current().attempt)
        raise OSError

    job = app.task(lambda: broken(), name="stuck").enqueue_sync()
    drain_with_retries(harness)

    assert (job.status_sync().state, ran) == ("buried", [1, 2, 3])


def test_now_and_uuid_are_the_same_on_every_attempt_also_inside_a_step(app, harness, ran):
    @durable.step
    def flaky() -> None:
        ran.append(durable.uuid())
        raise OSError

    @app.task
    def values(with_step: bool) -> None:
        ran.append((durable.now(), durable.uuid(), durable.uuid()))
        if with_step:
            flaky()
        raise OSError

    values.enqueue_sync(False)
    values.enqueue_sync(True)
    drain_with_retries(harness)

    assert (len(ran), len(set(ran))) == (9, 3)


def test_restarting_after_every_step_exposes_code_that_is_unsafe_to_run_again(app, harness, ran):
    @durable.step
    async def save(n: int) -> None:
        pass

    @app.task
    async def careless() -> None:
        ran.append("mail")
        await save(1)
        await save(2)

    careless.enqueue_sync()
    harness.restart_steps = True
    harness.drain_sync()

    assert ran == ["mail"] * 3


def test_a_wait_inside_a_step_is_refused(app, harness):
    @durable.step
    def naps() -> None:
        durable.sleep_sync(1)

    app.task(lambda: naps(), name="napper").enqueue_sync()
    with pytest.raises(Permanent, match="Step 'naps' calls durable"):
        harness.drain_sync()


@pytest.mark.parametrize(
    ("limit", "value", "said"), [("MAX_STEPS", 5, "5 steps"), ("MAX_SAVED_BYTES", 450, "450 bytes")]
)
def test_past_a_limit_the_job_is_buried_with_the_fix(app, harness, ran, monkeypatch, limit, value, said):
    monkeypatch.setattr(run, limit, value)
    page = durable.step(name="page")(lambda: ran.append(1) or "x" * 100)
    job = app.task(lambda: [page() for _ in range(9)], name="endless").enqueue_sync()
    harness.drain_sync(raise_errors=False)

    status = job.status_sync()
    assert (status.state, len(ran)) == ("buried", 5)
    assert said in status.reason and "successor" in status.reason


def test_a_result_that_cannot_be_saved_buries_the_job_and_the_step_runs_once(app, harness, ran):
    odd = durable.step(name="odd")(lambda: ran.append(1) or time)
    job = app.task(lambda: odd(), name="unsaved").enqueue_sync()
    drain_with_retries(harness)

    assert ran == [1] and "step 'odd' ran, but was not saved" in job.status_sync().reason


def test_more_steps_than_fit_in_a_page_all_come_back(app, harness, ran):
    large = durable.step(name="large")(lambda n: ran.append(n) or "x" * 900_000)

    @app.task
    def export() -> int:
        total = sum(len(large(n)) for n in range(12))
        durable.sleep_sync(5)
        return total

    job = export.enqueue_sync()
    harness.drain_sync()

    assert (job.result_sync(), ran) == (12 * 900_000, list(range(12)))


def test_steps_compare_secrets_decrypted_and_store_none_in_the_clear(app, harness, ran):
    @durable.step
    def log_in(password: Secret[str]) -> Secret[str]:
        ran.append(password.get())
        if password.get() == "wrong-password":
            raise ValueError(f"{password.get()} is wrong")
        return Secret(password.get().upper())

    @app.task
    def sync(passwords: list[Secret[str]]) -> bool:
        with contextlib.suppress(ValueError):
            log_in(passwords[0])
        token = log_in(passwords[1])
        durable.sleep_sync(5)
        return token.get().isupper()

    job = sync.enqueue_sync([Secret("wrong-password"), Secret("right-password")])
    harness.drain_sync()

    assert (job.result_sync(), ran) == (True, ["wrong-password", "right-password"])
    assert "-password" not in repr(stored_steps(harness)).lower()


def test_a_step_that_the_broker_cannot_take_buries_the_job_before_the_next_one(app, harness, ran, monkeypatch):
    refuse = str(TooLarge(600_000, 524_288))
    monkeypatch.setattr(HarnessWorker, "save_steps", lambda self, attempt, messages, done: done(refuse))
    page = durable.step(name="page")(lambda: ran.append(1))
    job = app.task(lambda: [page(), page()], name="export").enqueue_sync()
    drain_with_retries(harness)

    assert (ran, job.status_sync().reason) == ([1], f"a step cannot be saved. {refuse.rstrip('.')}")
