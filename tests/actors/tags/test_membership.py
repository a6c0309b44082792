from hypothesis import given, settings
from hypothesis import strategies as st

from actorq.actors.tags import tags
from actorq.wire.addresses import DISPATCHER
from actorq.wire.cancels import AddEntries, CountTags, LateMatch, ListTagged, RemoveEntries, Tagged, Untagged
from actorq.wire.feed import FeedEntry
from tests.support.driver import Driver

LIVES = [
    Tagged("ended", 1, {"t": 1}),
    Untagged("ended", 1, {"t": 1}),
    Tagged("kicked", 2, {"t": 2, "t2": 2}),
    Untagged("kicked", 2, {"t": 2, "t2": 2}),
    Tagged("kicked", 4, {"t": 2, "t2": 2}),
    Tagged("live", 3, {"t": 3}),
]


@settings(max_examples=20)
@given(st.permutations(LIVES * 2))
def test_counts_and_lists_do_not_depend_on_order_or_repeats(messages):
    driver = Driver(tags())
    driver.step(*messages)

    def listed(**fields):
        return driver.ask(ListTagged, list[str], **{"tag": "t", "after": "", "limit": 9} | fields)

    assert driver.ask(CountTags, dict[str, int], start="", limit=9) == {"t": 2, "t2": 1}
    assert listed() == ["kicked", "live"]
    assert listed(ended_too=True, limit=2) == ["ended", "kicked"]
    assert listed(after="kicked") == ["live"]


def test_a_job_heard_of_after_a_cancel_that_covers_it_is_reported():
    driver = Driver(tags())
    driver.step(
        AddEntries([FeedEntry("first", "tag", "t", 2), FeedEntry("second", "tag", "t", 5)]), RemoveEntries(["first"])
    )
    driver.step(Tagged("child", 7, {"t": 4}), Tagged("later", 8, {"t": 8}))
    assert driver.take(DISPATCHER) == [LateMatch("child")]
