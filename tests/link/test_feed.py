import asyncio
import time

import msgspec
import pytest

from actorq.actors.tags import tags
from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.compose import run_actor
from actorq.link.feed import VERSION_CHECK_INTERVAL, Feed
from actorq.link.link import Link
from actorq.runtime.loop import serve
from actorq.runtime.store import Store
from actorq.wire.addresses import TAGS
from actorq.wire.cancels import AddEntries, RemoveEntries
from actorq.wire.feed import FeedEntry
from actorq.wire.transaction import Transaction
from tests.support.copies import store_copies
from tests.support.virtual_loop import VirtualLoop

pytestmark = pytest.mark.anyio


def run_in_virtual_time(main):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main(runner.get_loop()))


async def test_a_follower_gets_every_page_ignores_repeats_and_recovers_from_a_gap(monkeypatch):
    monkeypatch.setattr("actorq.runtime.committer.SNAPSHOT_PAGE", 2)
    broker, changed, lost = MemoryBroker(time.time), asyncio.Event(), asyncio.Event()
    store_copies(broker, lambda queue: 2)
    link = Link(broker, "t")
    feed = Feed(link, TAGS, changed.set)

    async def reaches(values):
        async with asyncio.timeout(30):
            while feed.values["tag"] != values:
                await changed.wait()
                changed.clear()

    async def lose(*_):
        lost.set()

    await link.send(
        TAGS, AddEntries([FeedEntry(f"k{number}", "tag", subject, number) for number, subject in enumerate("aabcd")])
    )
    async with asyncio.TaskGroup() as group:
        work = [run_actor(tags(), broker, "t", None), feed.follow(await link.reconnector.connect())]
        tasks = [group.create_task(each) for each in work]
        await reaches({"a": 1, "b": 2, "c": 3, "d": 4})

        await link.send(TAGS, RemoveEntries(["k1", "k2"]))
        await reaches({"a": 0, "c": 3, "d": 4})

        with monkeypatch.context() as patch:
            patch.setattr(MemoryConnection, "broadcast", lose)
            await link.send(TAGS, RemoveEntries(["k3"]))
            await lost.wait()
        await link.send(TAGS, RemoveEntries(["k4"]))
        await reaches({"a": 0})

        for task in tasks:
            task.cancel()


@pytest.mark.parametrize(("outage", "is_lost"), [(0, True), (3600, False), (3300, True)])
def test_a_follower_soon_asks_again_for_a_lost_snapshot_and_seldom_for_one_whose_actor_is_away(
    monkeypatch, outage, is_lost
):
    async def main(loop):
        broker = MemoryBroker(loop.time)
        link = Link(broker, "t")
        feed = Feed(link, TAGS, lambda: None)
        tasks = [asyncio.create_task(feed.follow(await link.reconnector.connect()))]
        await loop.run_for(outage)
        assert len(broker.queues["t.mailbox.tags"].ready) < 12

        with monkeypatch.context() as patch:
            if is_lost:  # As when the actor dies between its ack and its answer.
                patch.setattr(Transaction, "answer", lambda *_: None)
            tasks.append(asyncio.create_task(serve(tags(), Store(tags()), Link(broker, "t"))))
            await loop.run_for(1)
        await link.send(TAGS, AddEntries([FeedEntry("k", "tag", "a", 1)]))
        await loop.run_for(10)
        assert feed.values["tag"] == {"a": 1}

    run_in_virtual_time(main)


def test_a_follower_that_has_lost_its_binding_learns_of_the_last_change_and_hears_the_next_at_once():
    async def main(loop):
        broker = MemoryBroker(loop.time)
        link = Link(broker, "t")
        feed = Feed(link, TAGS, lambda: None)
        work = [feed.follow(await link.reconnector.connect()), serve(tags(), Store(tags()), Link(broker, "t"))]
        tasks = list(map(asyncio.create_task, work))

        def listener():
            [queue] = [queue for queue in broker.queues.values() if queue.spec.topic]
            return queue

        await loop.run_for(1)
        first = listener()
        await loop.run_for(3 * VERSION_CHECK_INTERVAL)
        assert listener() is first

        first.spec = msgspec.structs.replace(first.spec, topic=None)
        await link.send(TAGS, AddEntries([FeedEntry("k", "tag", "a", 1)]))
        await loop.run_for(VERSION_CHECK_INTERVAL + 2)
        assert feed.values["tag"] == {"a": 1}

        await link.send(TAGS, RemoveEntries(["k"]))
        await loop.run_for(0.5)
        assert (feed.values["tag"], any(task.done() for task in tasks)) == ({}, False)

    run_in_virtual_time(main)


def test_an_actor_that_stays_behind_is_asked_again_ever_less_often():
    async def main(loop):
        broker = MemoryBroker(loop.time)
        link = Link(broker, "t")
        connection = await link.reconnector.ensure_declared(TAGS)
        await link.send(TAGS, RemoveEntries([]))
        await connection.consume("t.mailbox.tags", 1, lambda delivery: None)
        following = asyncio.create_task(Feed(link, TAGS, lambda: None).follow(connection))
        await loop.run_for(25)
        questions = broker.queues["t.mailbox.tags"].ready
        assert len(questions) == 3
        await loop.run_for(500)
        assert len(questions) < 25  # Most are the checks of the version.
        following.cancel()

    run_in_virtual_time(main)
