from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from actorq.worker.core.ready import ReadyQueues
from actorq.worker.settings import QueuePlan
from tests.worker.core.driver import local


def filled(plan, **counts):
    ready = ReadyQueues(QueuePlan.parse(plan))
    for queue, count in counts.items():
        ready.add(ready.by_name[queue], [local(f"{queue}{number}", queue) for number in range(count)])
    return ready


def drain(ready):
    return [turn.job.id for turn in iter(ready.take, None)]


def test_strict_queues_empty_in_their_order_whatever_arrived_first():
    assert drain(filled("a,b,c", c=1, b=2, a=2)) == ["a0", "a1", "b0", "b1", "c0"]


@given(st.integers(1, 9), st.integers(1, 9))
def test_weighted_queues_share_by_weight(a, b):
    ready = filled(f"a={a},b={b}", a=50, b=50)
    assert Counter(ready.take().queue for _ in range(3 * (a + b))) == {"a": 3 * a, "b": 3 * b}


def test_a_queue_that_expects_a_delivery_is_not_overtaken():
    ready = filled("a,b", b=1)
    ready.expect(ready.by_name["a"], True)
    assert ready.take() is None
    assert ready.awaited() == [ready.by_name["a"]]
    ready.expect(ready.by_name["a"], False)
    assert drain(ready) == ["b0"]


@given(st.sampled_from(["a,b", "a=3,b=2"]), st.lists(st.sampled_from(["a", "b", "take", "remove"])))
def test_every_turn_leaves_once_and_those_of_a_queue_are_taken_in_order(plan, steps):
    ready, added, taken, removed = filled(plan), [], [], []
    for number, step in enumerate(steps):
        if step == "take":
            taken += filter(None, [ready.take()])
        elif step == "remove":
            removed += ready.remove(lambda turn: int(turn.job.id) % 2)
        else:
            added.append(local(str(number), step))
            ready.add(ready.by_name[step], added[-1:])
    taken += iter(ready.take, None)
    assert Counter(taken + removed) == Counter(added)
    assert ready.count == ready.size == 0
    for queue in "ab":
        order = [int(turn.job.id) for turn in taken if turn.queue == queue]
        assert order == sorted(order)
