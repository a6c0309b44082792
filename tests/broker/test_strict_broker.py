"""A node of their own, which allows a delivery 6 seconds and which the tests stall."""

import asyncio
import contextlib
import itertools
from collections import Counter

import aio_pika
import pytest

from actorq.broker.rabbit import RabbitBroker
from actorq.broker.rabbit.arguments import queue_arguments
from actorq.link.link import Link
from actorq.model.errors import BrokerError
from actorq.runtime.checkpoint import Checkpoint, Checkpoints
from actorq.runtime.store import Store
from actorq.wire.addresses import DEAD_LETTERS, DISPATCHER, Address, work_queue
from actorq.wire.messages import Count, Wake
from devkit.rabbitmq import RabbitNode
from tests.apps import chores
from tests.support.echo import ECHO
from tests.support.fleet import Fleet

ACK_TIMEOUT = 6


@pytest.fixture(scope="module")
def node():
    with RabbitNode(config={"consumer_timeout": str(ACK_TIMEOUT * 1000)}) as node:
        node.ctl("eval", "application:set_env(rabbit, channel_tick_interval, 200).")  # Or it looks once a minute.
        yield node


@pytest.fixture(scope="module")
def fleet(node):
    with contextlib.closing(Fleet(node.url)) as fleet:
        fleet.use(chores.app)
        fleet.start("actor", "all")
        for _ in range(2):
            fleet.worker("tests.apps.chores:app", "--concurrency", 3)
        chores.succeed_at_last.options(id="retried").enqueue_sync()  # It takes its time while other tests run.
        yield fleet


@pytest.fixture
async def link(fleet):
    link = Link(RabbitBroker(fleet.url), fleet.namespace)
    yield link
    await link.close()


@pytest.mark.anyio
async def test_no_job_that_runs_waits_or_is_taken_outlasts_the_ack_timeout(fleet, link):
    app = chores.app
    await app.put("held", "by hand")
    taken = await app.take("held", wait=60)
    # Four outlast the timeout, and the stream waits behind them in the workers for longer than that.
    await app.enqueue_many(chores.waits[kind].bind() for kind in [*chores.KINDS, "async"])
    fleet.journal.wait_for("start", 4)
    await app.enqueue_many(chores.tick.bind(seconds=1) for _ in range(14))
    delayed = await chores.tick.options(delay=ACK_TIMEOUT + 2).enqueue()

    # This one does hold a delivery, which shows that the node enforces its timeout.
    await link.send(work_queue("held"), Wake("any", 1))
    hoarder = await link.reconnector.connect()
    await hoarder.consume(fleet.topology.name(work_queue("held")), 1, lambda delivery: None)
    await asyncio.wait_for(hoarder.lost.wait(), 60)
    await delayed.result(60)
    fleet.journal.open("go")

    await app.ack(taken.id)
    fleet.journal.wait_for("start", 19)
    fleet.journal.wait_for("end", 4)
    logs = [log.read_text() for log in fleet.folder.glob("*.log")]
    assert len(logs) == 3
    assert not any("Trying again" in log for log in logs), "".join(logs)
    starts = Counter(line["id"] for line in fleet.journal.read("start"))
    assert list(starts.values()) == [1] * 19, str(await app.job(starts.most_common(1)[0][0]).status())
    assert (await app.job(taken.id).status()).state == "done"


@pytest.mark.anyio
async def test_a_queue_whose_leader_is_slow_or_away_is_not_taken_for_empty(node, fleet, link):
    address, checkpoints = Address("checkpoint", "stalled"), Checkpoints(link.reconnector, "stalled")
    await checkpoints.write(Checkpoint("a", 7))
    leader = f"'%2F_{fleet.topology.name(address)}'"

    node.ctl("eval", f"sys:suspend({leader}), timer:apply_after(1000, sys, resume, [{leader}]).")
    assert await link.reconnector.depth(address) == (1, 0)

    node.ctl("eval", f"ra:stop_server(quorum_queues, {{{leader}, node()}}).")
    assert await link.reconnector.depth(address) == (0, 0)
    with pytest.raises(BrokerError):
        await checkpoints.read()


@pytest.mark.anyio
async def test_a_connection_is_given_up_when_the_broker_silently_deletes_its_inbox(node, fleet, link, monkeypatch):
    monkeypatch.setattr("actorq.broker.rabbit.connection.PRIVATE_CHECK_INTERVAL", 0.01)
    connection, inbox = await link.open_inbox()
    for _ in range(20):  # One that goes with its consumer is no cause.
        _, consumer = await link.reconnector.listen(connection, print)
        await connection.cancel(consumer)
    assert not connection.lost.is_set()

    # What a cluster does to the private queues of a node that it takes for gone.
    name = fleet.topology.name(Address("inbox", inbox))
    node.ctl("eval", f'rabbit_db_queue:delete(rabbit_misc:r(<<"/">>, queue, <<"{name}">>), normal).')

    assert await link.ask(DISPATCHER, Count, object, 30, 30) is not None
    assert "deleted this process's inbox" in connection.why_lost


def test_a_job_that_waits_in_the_same_delay_queue_five_times_has_its_sixth_attempt(fleet):
    assert fleet.client.job("retried").result(90) == 6
    tries = fleet.journal.read("try")
    assert [line["attempt"] for line in tries] == [1, 2, 3, 4, 5, 6]
    assert all(later["at"] - earlier["at"] >= chores.BACKOFF for earlier, later in itertools.pairwise(tries))


@pytest.mark.anyio
async def test_adopting_a_store_gives_up_during_an_alarm(node, link):
    checkpoints = Checkpoints(link.reconnector, ECHO.name)
    await checkpoints.write(Checkpoint("another", 1))
    node.ctl("set_vm_memory_high_watermark", "absolute", "1")
    try:
        with contextlib.closing(Store(ECHO)) as store, pytest.raises(BrokerError, match="adopt again"):
            await checkpoints.adopt(store, 0, timeout=0.5)
    finally:
        node.ctl("set_vm_memory_high_watermark", "0.6")


@pytest.mark.anyio
async def test_a_message_that_was_confirmed_in_its_queues_first_moment_survives_a_crash(node, link):
    *_, queue = link.reconnector.topology.queues(work_queue("new"))
    await link.reconnector.ensure_declared(DEAD_LETTERS)
    async with await aio_pika.connect(node.url) as other:  # A process that has declared it, and got no further.
        await (await other.channel()).declare_queue(queue.name, durable=True, arguments=queue_arguments(queue))
    await link.send(work_queue("new"), Wake("any", 1))
    node.kill()
    node.start()
    async with asyncio.timeout(30):
        await link.send(work_queue("new"), Wake("any", 2))
    assert await link.reconnector.depth(work_queue("new")) == (2, 0)
