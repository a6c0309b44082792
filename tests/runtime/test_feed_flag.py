"""The flag that tells a worker, while the actors are down, whether any cancel or pause is in force."""

import asyncio
from functools import partial

import pytest

from actorq.actors.tags import tags
from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.broker.port import Rejected
from actorq.link.link import Link
from actorq.runtime.loop import serve
from actorq.runtime.store import Store
from actorq.wire.addresses import DISPATCHER, FEED_STATE, TAGS
from actorq.wire.cancels import AddEntries, CountTags, FeedState, Find, RemoveEntries
from actorq.wire.codec import encode, unpack
from actorq.wire.feed import FeedEntry
from actorq.wire.tables import OUTGOING, Outgoing
from actorq.worker.feeds import RECONNECT_TIMEOUT, CancelFeed
from tests.support.virtual_loop import VirtualLoop

ADD = AddEntries([FeedEntry("k", "tag", "a", 1)])


class Scene:
    def __init__(self, loop):
        self.run_for = loop.run_for
        self.broker, self.store = MemoryBroker(loop.time), Store(tags())
        self.link = Link(self.broker, "t")
        self.flag_is_taken = asyncio.Event()
        self.flag_is_taken.set()
        self.refuses = False

    async def start(self):
        self.actor_link = Link(self.broker, "t")
        self.actor = asyncio.create_task(serve(tags(), self.store, self.actor_link))
        await self.run_for(1)

    async def crash(self):
        self.actor.cancel()
        await self.actor_link.close()
        await self.run_for(1)

    async def send(self, *messages):
        await self.link.send(TAGS, *messages)
        await self.run_for(1)

    def stored(self, address):
        queue = self.broker.queues.get(self.link.reconnector.topology.name(address))
        return [message for body, _ in (queue.ready if queue else ()) for message in unpack(body, "test")]

    def says_empty(self):
        return all(state.empty for state in self.stored(FEED_STATE))


@pytest.fixture
def play(monkeypatch):
    async def main(story):
        scene, publish = Scene(asyncio.get_running_loop()), MemoryConnection.publish

        async def hold_up_the_flag(connection, queue, body, **options):
            if queue.endswith(FEED_STATE.name) and not scene.flag_is_taken.is_set():
                if scene.refuses:
                    raise Rejected("Not now.")
                await scene.flag_is_taken.wait()
            await publish(connection, queue, body, **options)

        monkeypatch.setattr(MemoryConnection, "publish", hold_up_the_flag)
        await scene.start()
        await story(scene)

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        yield lambda story: runner.run(main(story))


@pytest.mark.parametrize("refuses", [False, True])
@pytest.mark.parametrize("crashes", [False, True])
def test_the_dispatcher_hears_that_a_cancel_is_in_force_only_once_the_broker_has_the_flag(play, crashes, refuses):
    async def story(scene):
        scene.refuses = refuses
        scene.flag_is_taken.clear()
        await scene.send(ADD, Find("k", ""))
        if crashes:
            await scene.crash()
            await scene.start()
        assert not scene.stored(DISPATCHER)

        scene.flag_is_taken.set()
        await scene.run_for(1)
        assert len(scene.stored(DISPATCHER)) == 1
        assert not scene.says_empty()

    play(story)


def test_the_question_that_ends_a_pause_is_answered_only_once_the_broker_has_the_flag(play):
    async def story(scene):
        scene.flag_is_taken.clear()
        await scene.send(ADD)
        asking = asyncio.create_task(scene.link.ask(TAGS, partial(CountTags, start="", limit=1), dict, 9, 9))
        await scene.run_for(1)
        assert not asking.done()

        scene.flag_is_taken.set()
        assert await asking == {}
        assert not scene.says_empty()

    play(story)


def test_a_cancel_that_comes_while_the_flag_is_being_cleared_waits_until_it_is_set_again(play):
    async def story(scene):
        await scene.send(ADD)
        scene.flag_is_taken.clear()
        await scene.send(RemoveEntries(["k"]))
        await scene.send(ADD, Find("k", ""))
        assert not scene.stored(DISPATCHER)

        scene.flag_is_taken.set()
        await scene.run_for(1)
        assert scene.stored(DISPATCHER)
        assert not scene.says_empty()

    play(story)


@pytest.mark.parametrize("crashes", [False, True])
def test_the_flag_is_cleared_with_the_last_entry(play, crashes):
    async def story(scene):
        await scene.send(ADD, AddEntries([FeedEntry("other", "pause", "q", 2)]))
        await scene.send(RemoveEntries(["k"]))
        assert not scene.says_empty()

        if crashes:
            scene.flag_is_taken.clear()
        await scene.send(RemoveEntries(["other"]))
        if crashes:
            await scene.crash()
            scene.flag_is_taken.set()
            await scene.start()
        assert scene.says_empty()

    play(story)


def test_an_old_value_of_the_flag_in_the_stored_mail_is_not_sent(play):
    async def story(scene):
        await scene.send(ADD)
        await scene.crash()
        with scene.store.transaction():
            scene.store.rows(OUTGOING).put(Outgoing(99, FEED_STATE, [encode(FeedState(empty=True))], False))
        await scene.start()
        assert not scene.says_empty()

    play(story)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_worker_that_reconnects_with_no_actor_up_waits_only_if_a_cancel_is_in_force(play, cancelled):
    async def story(scene):
        link = Link(scene.broker, "t")
        feed = CancelFeed(link, lambda up_to_date: None, lambda message: None)
        following = asyncio.create_task(feed.follow(connection := await link.reconnector.connect()))
        await feed.usable.wait()
        following.cancel()
        await connection.close()
        if cancelled:
            await scene.send(ADD)
        await scene.crash()

        following = asyncio.create_task(feed.follow(await link.reconnector.connect()))
        await scene.run_for(2 * RECONNECT_TIMEOUT)
        assert feed.usable.is_set() != cancelled

        await scene.start()
        assert feed.usable.is_set()
        assert feed.values["tag"] == ({"a": 1} if cancelled else {})

    play(story)
