import pytest

from actorq import App, Retry, current
from actorq.testing import Harness

NUMBERS = [2**53 + 1, 2**63, -(2**63) - 1, 2**70]

app = App()


@app.task(retry=Retry(attempts=2, backoff=5), tags=["n:{typed}"])
async def keep(typed: int, untyped=None, fail: bool = False) -> list:
    if fail and current().attempt == 1:
        raise ValueError("once")
    return [typed, untyped, current().meta.get("n")]


@app.task
async def halve(number: float) -> float:
    return number / 2


@pytest.mark.parametrize("number", NUMBERS)
def test_an_integer_is_exact_at_once_delayed_retried_and_by_name(number):
    with Harness(app) as harness:
        task = keep.options(meta={"n": number})
        jobs = [
            task.enqueue_sync(number, number),
            task.options(delay=5).enqueue_sync(number, number),
            task.enqueue_sync(number, number, fail=True),
            app.enqueue_sync("keep", {"typed": number, "untyped": number}, meta={"n": number}),
        ]
        harness.drain_sync(raise_errors=False)
        harness.advance_sync(5)
        harness.drain_sync()

        assert [job.result_sync() for job in jobs] == [[number] * 3] * 4
        assert {tag for job in jobs for tag in job.status_sync().tags} == {f"n:{number}"}


def test_an_integer_is_not_rounded_for_a_float_parameter():
    call = halve.bind(2**53 + 1)
    assert halve.definition.schema.read_arguments(call.args, call.hints) == {"number": 2**53 + 1}
