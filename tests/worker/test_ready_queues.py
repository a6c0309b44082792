from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.settings import QueuePlan
from tests.worker.turns import local


def filled(plan, **counts):
    lines = ReadyQueues(QueuePlan.parse(plan))
    for queue, count in counts.items():
        lines.add(lines.by_queue[queue], [local(f"{queue}{number}", queue) for number in range(count)])
    return lines


def drain(lines):
    return [turn.id for turn in iter(lines.take, None)]


def test_strict_lines_empty_in_their_order_whatever_arrived_first():
    assert drain(filled("a,b,c", c=1, b=2, a=2)) == ["a0", "a1", "b0", "b1", "c0"]


@given(st.integers(1, 9), st.integers(1, 9))
def test_weighted_lines_share_by_weight(a, b):
    lines = filled(f"a={a},b={b}", a=50, b=50)
    assert Counter(lines.take().queue for _ in range(3 * (a + b))) == {"a": 3 * a, "b": 3 * b}


def test_a_line_that_expects_a_delivery_is_not_overtaken():
    lines = filled("a,b", b=1)
    lines.expect(lines.by_queue["a"], True)
    assert lines.take() is None
    assert lines.awaited() == [lines.by_queue["a"]]
    lines.expect(lines.by_queue["a"], False)
    assert drain(lines) == ["b0"]


def test_suspects_go_one_at_a_time_and_hold_up_nothing_else():
    lines = filled("a")
    lines.add(
        lines.by_queue["a"], [local("s1", start_mode="isolate"), local("s2", start_mode="isolate"), local("plain")]
    )
    first = lines.take()
    assert [first.id, *drain(lines)] == ["s1", "plain"]
    first.stage = "over"
    assert drain(lines) == ["s2"]


def test_closed_lines_give_nothing_and_lose_nothing():
    lines = filled("a", a=2)
    lines.closed = True
    assert lines.take() is None
    assert [turn.id for turn in lines.remove(lambda turn: True)] == ["a0", "a1"]


@given(st.sampled_from(["a,b", "a=3,b=2"]), st.lists(st.sampled_from(["a", "b", "take", "remove"])))
def test_every_turn_leaves_once_and_those_of_a_queue_are_taken_in_order(plan, steps):
    lines, added, taken, removed = filled(plan), [], [], []
    for number, step in enumerate(steps):
        if step == "take":
            taken += filter(None, [lines.take()])
        elif step == "remove":
            removed += lines.remove(lambda turn: int(turn.id) % 2)
        else:
            added.append(local(str(number), step))
            lines.add(lines.by_queue[step], added[-1:])
    taken += iter(lines.take, None)
    assert Counter(taken + removed) == Counter(added)
    assert lines.waiting == 0
    for queue in "ab":
        order = [int(turn.id) for turn in taken if turn.queue == queue]
        assert order == sorted(order)
