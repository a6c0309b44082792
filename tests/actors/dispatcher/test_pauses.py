from actorq.actors.tags.tables import REMOVED
from actorq.wire.addresses import TAGS
from actorq.wire.operations import Pause

PAUSE = Pause("client", "1", "default", True, "first")
RESUME = Pause("client", "2", "default", False, "second")


def test_a_late_copy_of_a_pause_does_not_undo_the_resume(pair):
    pair.submit("a")
    pair.tell(PAUSE)
    assert pair.feed() == [("pause", "default")]

    pair.tell(RESUME, PAUSE)

    assert pair.feed() == []


def test_a_late_copy_of_its_feed_entry_does_not_pause_a_queue_for_good(pair):
    pair.submit("a")
    pair.step(PAUSE, RESUME)
    add, remove = pair.take(TAGS)

    pair.tags.step(add, remove, add)

    assert pair.feed() == []
    pair.tags.advance(24 * 3600)
    assert pair.tags.rows(REMOVED) == []
