import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq.worker.core.prefetch import GROWTH, LARGEST, MOST_BYTES, MOST_JOBS, SMALLEST, STALE, Demand, next_window


def demand(**changes):
    hungry = {"open": 8, "peak": 8, "parcel_jobs": 1, "parcel_bytes": 99, "waited": None, "free_slots": True}
    return Demand(**hungry | {"stalled": False} | changes)


def test_a_full_window_that_leaves_slots_empty_grows():
    assert next_window(8, demand()) == 8 * GROWTH


@pytest.mark.parametrize(
    "reason",
    [
        {"free_slots": False},
        {"waited": 0.1},
        {"open": 7},
        {"parcel_jobs": MOST_JOBS // 8},
        {"parcel_bytes": MOST_BYTES // 8},
    ],
)
def test_a_window_does_not_grow_if_that_would_not_help_or_would_hold_too_much(reason):
    assert next_window(8, demand(**reason)) == 8


@pytest.mark.parametrize("reason", [{"stalled": True}, {"waited": STALE * 2}])
def test_a_worker_with_too_much_stops_consuming(reason):
    assert next_window(8, demand(**reason)) == 0


def test_consuming_resumes_small_and_only_once_nothing_waits():
    assert next_window(0, demand(waited=0.1)) == 0
    assert next_window(0, demand()) == SMALLEST


def test_a_window_that_goes_unused_shrinks():
    assert next_window(LARGEST, demand(open=1, peak=1)) == LARGEST // GROWTH


@given(st.integers(0, 600), st.integers(0, 128), st.integers(0, 16 << 20), st.booleans())
def test_under_steady_demand_the_window_settles_within_its_bounds(deliveries, jobs, size, free_slots):
    steady = demand(open=deliveries, peak=deliveries, parcel_jobs=jobs, parcel_bytes=size, free_slots=free_slots)
    window = SMALLEST
    for _ in range(10):
        window = next_window(window, steady)
    assert SMALLEST <= window <= LARGEST
    assert next_window(window, steady) == window


@pytest.mark.parametrize(
    "rounds",
    [[{"waited": STALE * 2}, {}, {}, {}], [{"parcel_bytes": 99}] * 2 + [{}] * 2],
    ids=["it closes and opens", "it grows and shrinks"],
)
def test_a_window_that_keeps_changing_takes_no_more_and_more_while_nothing_is_acked(rounds):
    window, deliveries, size = SMALLEST, SMALLEST, 1 << 20
    for changes in rounds * 100:
        wanted = next_window(window, demand(**{"open": deliveries, "peak": deliveries, "parcel_bytes": size} | changes))
        window, deliveries = wanted, deliveries + wanted * (wanted != window)  # Each consumer fills its own.
    assert deliveries <= 3 * min(LARGEST, MOST_BYTES // min(each.get("parcel_bytes", size) for each in rounds))


def test_consuming_resumes_even_after_a_parcel_that_is_more_than_a_window_may_hold():
    assert next_window(0, demand(open=0, parcel_jobs=2 * MOST_JOBS)) == SMALLEST
