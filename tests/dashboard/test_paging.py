from hypothesis import given, settings
from hypothesis import strategies as st

from actorq.actors.tags import tags
from actorq.model.paging import Listing, PageRequest
from actorq.wire.cancels import Tagged
from actorq.wire.listings import RankTags
from tests.support.driver import Driver

NAMES = st.text("ab", min_size=1, max_size=4)


@settings(max_examples=30)
@given(
    st.dictionaries(NAMES, st.integers(1, 3)), st.integers(1, 4), st.text("ab", max_size=2), st.text("ab", max_size=2)
)
def test_pages_in_either_direction_give_each_match_once_and_in_order(counts, limit, text, prefix):
    actor = Driver(tags())
    actor.step(*(Tagged(f"{tag}{n}", 1, {tag: 1}) for tag, count in counts.items() for n in range(count)))
    matching = [each for each in counts.items() if text in each[0] and each[0].startswith(prefix)]
    expected = sorted(matching, key=lambda each: (0 if prefix else -each[1], each[0]))

    for backward in (False, True):
        found, listing = [], None
        while listing is None or listing.cursor is not None:
            page = PageRequest(limit, text, listing and listing.cursor, backward)
            listing = actor.ask(RankTags, Listing[tuple[str, int]], page=page, prefix=prefix)
            assert len(listing.items) <= limit
            found += listing.items.values()
        assert found == (expected[::-1] if backward else expected)
