"""The loop around the dispatcher, on the in-memory broker and a virtual clock."""

import asyncio
import contextlib
import functools
import itertools

from actorq.actors.dispatcher import dispatcher
from actorq.actors.dispatcher.tables import JOBS
from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.link.link import Link
from actorq.model.errors import BrokerRefused
from actorq.model.settings import Retention
from actorq.runtime.committer import Committer
from actorq.runtime.loop import WINDOW, serve
from actorq.runtime.store import Store
from actorq.wire.addresses import DISPATCHER
from actorq.wire.codec import decode_job, unpack
from actorq.wire.messages import Inquire, Notice, Ping, Submit
from actorq.wire.record import Record
from actorq.wire.tables import OUTGOING
from tests.support.driver import START
from tests.support.ledger import job
from tests.support.virtual_loop import VirtualLoop

WORK = "test.work.default"


class Scene:
    def __init__(self, loop):
        self.run_for = loop.run_for
        self.broker = MemoryBroker(lambda: START + loop.time())
        self.client = Link(self.broker, "test")
        self.actor = dispatcher(Retention())
        self.store = Store(self.actor)

    @contextlib.asynccontextmanager
    async def dispatcher(self):
        """It ends as in a crash, with no chance to finish anything."""
        link = Link(self.broker, "test", wait_for_broker=True)
        serving = asyncio.create_task(serve(self.actor, self.store, link))
        try:
            yield
            assert not serving.done()
        finally:
            serving.cancel()
            await asyncio.wait([serving])
            await link.close()

    async def submit(self, *job_ids, then=0):
        await self.client.send(DISPATCHER, *(Submit(job(each)) for each in job_ids))
        await self.run_for(then)

    def published(self, queue=WORK):
        """Each job in the work queue, and whether it is flagged as a repeat."""
        parcels = self.broker.queues[queue].ready if queue in self.broker.queues else []
        return [(decode_job(turn.job).id, repeat) for body, repeat in parcels for turn in unpack(body, WORK)]


def in_scene(test):
    def run(monkeypatch):
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            runner.run(test(Scene(runner.get_loop()), monkeypatch))

    return run


def withhold_confirms(patch):
    publish = MemoryConnection.publish

    async def unconfirmed(self, queue, body, *, repeat=False):
        await publish(self, queue, body, repeat=repeat)
        if queue == WORK:
            await asyncio.Future()

    patch.setattr(MemoryConnection, "publish", unconfirmed)


@in_scene
async def test_unconfirmed_mail_is_sent_again_after_a_crash_flagged_as_a_repeat(scene, monkeypatch):
    async with scene.dispatcher():
        await scene.submit("confirmed", then=1)
        withhold_confirms(monkeypatch)
        await scene.submit("unconfirmed", then=1)
    monkeypatch.undo()

    async with scene.dispatcher():
        await scene.run_for(1)
        await scene.submit("new", then=1)

    assert scene.published() == [("confirmed", False), ("unconfirmed", False), ("unconfirmed", True), ("new", False)]


@in_scene
async def test_the_mailbox_is_read_while_the_broker_confirms_nothing(scene, monkeypatch):
    withhold_confirms(monkeypatch)
    async with scene.dispatcher():
        for number in range(200):
            await scene.submit(str(number))
        record = await scene.client.ask(DISPATCHER, functools.partial(Inquire, id="199"), Record, 5, 5)
    assert record.status.state == "ready"


@in_scene
async def test_a_queue_that_refuses_mail_holds_up_no_other_and_gets_its_own_later(scene, monkeypatch):
    publish = MemoryConnection.publish

    async def refusing(self, queue, body, *, repeat=False):
        if queue == WORK:
            raise BrokerRefused("It is full.")
        await publish(self, queue, body, repeat=repeat)

    monkeypatch.setattr(MemoryConnection, "publish", refusing)
    refused = [str(number) for number in range(200)]
    async with scene.dispatcher():
        for job_id in refused:
            await scene.submit(job_id, then=0.01)
        await scene.client.send(DISPATCHER, Submit(job("letter", queue="mail")))
        await scene.run_for(1)
        assert (scene.published(), scene.published("test.work.mail")) == ([], [("letter", False)])

        monkeypatch.undo()
        await scene.run_for(2)
    assert scene.published() == [(each, False) for each in refused]


@in_scene
async def test_a_standby_waits_and_takes_over_when_the_leader_dies(scene, monkeypatch):
    async with contextlib.AsyncExitStack() as standby:
        async with scene.dispatcher():
            await scene.submit("a", then=1)
            await standby.enter_async_context(scene.dispatcher())
            await scene.submit("b", then=5)
            await scene.submit("c", then=1)
        await scene.submit("d", then=2)
    assert scene.published() == [(each, False) for each in "abcd"]


@in_scene
async def test_a_full_store_makes_the_actor_wait_and_lose_nothing(scene, monkeypatch):
    limit_pages = scene.store._connection.connection.driver_connection.execute
    many = [f"job{number}" for number in range(500)]
    async with scene.dispatcher():
        await scene.submit("before", then=1)
        limit_pages("PRAGMA max_page_count = 1")
        await scene.submit(*many, then=30)
        await scene.submit("meanwhile", then=30)
        assert scene.published() == [("before", False)]

        limit_pages("PRAGMA max_page_count = 10000")
        await scene.run_for(2)
    assert scene.published() == [(each, False) for each in ["before", *many, "meanwhile"]]


@in_scene
async def test_a_trickle_of_jobs_gathers_for_20_ms_but_a_lone_job_a_flood_and_a_question_do_not(scene, monkeypatch):
    scene.store.database.durable = True  # Without syncs to save, nothing gathers.
    numbers = map(str, itertools.count())

    def jobs(count):
        return [Submit(job(next(numbers))) for _ in range(count)]

    async def milliseconds_of_wait_behind(step, parcels=1):
        await scene.run_for(1)
        await scene.client.send(DISPATCHER, *step)
        await scene.run_for(0)
        expected = len(scene.published()) + parcels
        for submit in jobs(parcels):
            await scene.client.send(DISPATCHER, submit)
        await scene.run_for(0)
        waited = 0
        while len(scene.published()) < expected and waited < 100:
            await scene.run_for(0.001)
            waited += 1
        return waited

    async with scene.dispatcher():
        assert await milliseconds_of_wait_behind(jobs(2)) in (20, 21)  # The clock's sums are rounded.
        assert await milliseconds_of_wait_behind(jobs(63)) in (20, 21)
        assert await milliseconds_of_wait_behind(jobs(1)) == 0
        assert await milliseconds_of_wait_behind(jobs(64)) == 0
        assert await milliseconds_of_wait_behind([*jobs(2), Ping("nobody", "ref")]) == 0
        assert await milliseconds_of_wait_behind(jobs(2), parcels=WINDOW // 2) == 0


@in_scene
async def test_a_notice_shares_the_commit_of_the_next_question_or_has_its_own_after_a_moment(scene, _):
    scene.store.database.durable = True
    async with scene.dispatcher():
        await scene.run_for(1)
        for job_id in "ab":
            await scene.client.send(DISPATCHER, Notice(job(job_id)))
            await scene.run_for(0.1)
        assert scene.store.peek(JOBS, "a") is None
        assert await scene.client.ask(DISPATCHER, functools.partial(Inquire, id="b"), Record | None, 0.001, 0)

        await scene.client.send(DISPATCHER, Notice(job("c")))
        await scene.run_for(0.26)
        assert scene.store.peek(JOBS, "c")


@in_scene
async def test_a_job_that_has_grown_too_large_for_the_broker_is_buried_and_stops_no_other(scene, _):
    scene.broker = MemoryBroker(scene.broker.now, max_message_bytes=100_000)
    scene.client = Link(scene.broker, "test")
    committer = Committer(scene.actor, scene.store, START)
    committer.process([Submit(job("large", meta=b'"%s"' % (b"x" * 200_000))), Submit(job("small"))], [], START)

    async with scene.dispatcher():
        await scene.run_for(2)

    assert [job_id for job_id, _ in scene.published()] == ["small"]
    assert scene.store.peek(JOBS, "large").state == "buried"
    assert "100,000" in scene.store.peek(JOBS, "large").reason
    assert scene.store.peek(OUTGOING, 1) is None
