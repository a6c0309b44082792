"""A node of their own, with a managed service's limits and policy."""

import asyncio
import contextlib
import logging

import pytest

from actorq import EnqueueRefused, JobFailed
from actorq.broker.port import Queue, TooLarge
from actorq.broker.rabbit import RabbitBroker
from actorq.client.doctor.broker import FIXED_QUEUES
from actorq.link.latest import read_latest
from actorq.link.link import Link, confirmed
from actorq.model.errors import BrokerRefused, BrokerUnreachable, LoginRefused
from actorq.runtime.checkpoint import Checkpoint, Checkpoints
from actorq.runtime.store import Store
from actorq.wire.addresses import FEED_STATE, Address, inbox, work_queue
from actorq.wire.codec import encode, unpack
from actorq.wire.messages import Answer, Turn, Wake
from devkit.managed import CONSUMERS_PER_CHANNEL, MAX_MESSAGE_SIZE, ManagedNode
from devkit.namespaces import fixed_queues
from devkit.waiting import wait_until
from tests.apps import bulky, steady
from tests.support.echo import ECHO
from tests.support.fleet import Fleet

pytestmark = pytest.mark.anyio
WORK = work_queue("default")
OWN_NAMES = r"^t[0-9a-f]+\."
VHOSTS = {
    "full": {"limits": {"max-connections": 0}},
    "no-default-exchange": {"rights": dict.fromkeys(("configure", "write", "read"), OWN_NAMES)},
    "least-rights": {"rights": {"configure": OWN_NAMES, "write": rf"{OWN_NAMES}|^amq\.default$", "read": OWN_NAMES}},
    "no-queues": {"limits": {"max-queues": 0}},
    "dropping": {"policy": {"max-length": 1000, "overflow": "drop-head"}},
    "short": {"policy": {"max-length": 3}},
}


@pytest.fixture(scope="module")
def node():
    with ManagedNode(VHOSTS) as node:
        yield node


@pytest.fixture
def fleet(node):
    with contextlib.closing(Fleet(node.url)) as fleet:
        yield fleet


@pytest.fixture
async def link(fleet):
    link = Link(RabbitBroker(fleet.url), fleet.namespace)
    yield link
    await link.close()


async def deliveries(link, address, window=100):
    arrived = asyncio.Queue()
    connection = await link.reconnector.ensure_declared(address)
    await connection.consume(link.reconnector.topology.name(address), window, arrived.put_nowait)
    return arrived


async def test_a_message_over_the_limit_ends_with_the_limit_and_its_neighbours_arrive_once_and_in_order(link):
    turns = [Turn(bytes(size), number) for number, size in enumerate([10, 500_000, 600_000, 10, 300_000])]
    connection = await link.reconnector.connect()

    publications = link.publish(WORK, list(map(encode, turns)))
    outcomes = [(await each.outcome, each) for each in publications]

    [(error, refused)] = [each for each in outcomes if each[0]]
    assert (type(error), error.limit, "524,288" in str(error)) == (TooLarge, MAX_MESSAGE_SIZE, True)
    assert (refused.messages, refused.maybe_stored) == ([encode(turns.pop(2))], False)
    arrived, seen = await deliveries(link, WORK), []
    while len(seen) < len(turns):
        delivery = await arrived.get()
        assert not delivery.repeat
        seen += unpack(delivery.body, "test")
    assert seen == turns
    assert not connection.lost.is_set()
    await confirmed(link.publish(WORK, [bytes(link.max_message_bytes)]))


async def test_an_answer_over_the_limit_arrives_whole(link):
    value = bytes(range(256)) * 5000
    _, reply_to = await link.open_inbox()
    with link.expect("ref", bytes) as answer:
        await link.send(inbox(reply_to), Answer("ref", encode(value)), timeout=30)
        assert await answer == value


async def test_checkpoints_are_renewed_though_the_policy_rejects_instead_of_dropping(link):
    checkpoints = Checkpoints(link.reconnector, ECHO.name)
    for commits in range(7):
        await checkpoints.write(Checkpoint("a", commits))
        assert await checkpoints.read() == Checkpoint("a", commits)
        # The broker drops a closed reader a moment later. Until then, what that held does not count toward the limit.
        while (depth := await link.reconnector.depth(Address("checkpoint", ECHO.name))).consumers:
            pass
        assert depth.messages <= 2
    with contextlib.closing(Store(ECHO)) as store:
        assert await checkpoints.adopt(store, 0)
        assert not await checkpoints.adopt(store, 0)

    for number in range(5):
        await link.send(FEED_STATE, Wake("state", number))
    assert unpack(await read_latest(link.reconnector, FEED_STATE), "test") == [Wake("state", 4)]


async def test_more_consumers_than_a_channel_allows_each_get_and_settle_their_own(link):
    count, queues = 2 * CONSUMERS_PER_CHANNEL + 1, []
    connection = await link.reconnector.ensure_declared(WORK)
    for _ in range(count):
        queues.append(await deliveries(link, WORK, window=1))
    for number in range(count):
        await link.send(WORK, Wake("any", number))
    first = [await each.get() for each in queues]

    await connection.ack([each.tag for each in first[:-1]])
    await connection.requeue([first[-1].tag])

    done, waiting = await asyncio.wait(
        [asyncio.create_task(each.get()) for each in queues], return_when="FIRST_COMPLETED"
    )
    for task in waiting:
        task.cancel()
    assert [(task.result().body, task.result().repeat) for task in done] == [(first[-1].body, True)]
    assert len({each.tag for each in first}) == count


async def test_a_lower_limit_on_consumers_is_learnt_from_the_refusal_and_logged(fleet, monkeypatch, caplog):
    broker, served = RabbitBroker(fleet.url), asyncio.Event()
    monkeypatch.setattr(broker._limits, "consumers_per_channel", 1000)
    link = Link(broker, fleet.namespace)

    async def consume_many(connection):
        for _ in range(CONSUMERS_PER_CHANNEL + 1):
            await deliveries(link, WORK)
        served.set()
        await connection.lost.wait()

    with caplog.at_level(logging.WARNING, "actorq"):
        serving = asyncio.create_task(link.reconnector.run_forever(consume_many))
        await asyncio.wait_for(served.wait(), 30)
    serving.cancel()
    await link.close()
    assert "reached maximum (10) of consumers per channel" in caplog.text


async def test_a_node_at_its_connection_limit_is_passed_over_and_its_reason_is_given(node):
    for _ in range(8):
        await (await RabbitBroker(f"{node.url_of('full')} {node.url}").connect()).close()
    with pytest.raises(BrokerUnreachable, match=r"connection limit \(0\) is reached\)\. Raise that limit"):
        await RabbitBroker(node.url_of("full")).connect()
    with pytest.raises(LoginRefused, match="vhost missing not found"):
        await RabbitBroker(node.url_of("missing")).connect()


async def test_a_missing_right_to_publish_is_a_refusal_that_names_the_exchange(node):
    connection = await RabbitBroker(node.url_of("no-default-exchange")).connect()
    await connection.declare(Queue("t1.queue"))
    with pytest.raises(BrokerRefused, match=r"write access to exchange 'amq\.default'"):
        await connection.publish("t1.queue", b"")
    await connection.close()


def problems(fleet):
    return {finding.check: finding for finding in fleet.client.doctor() if not finding.ok}


@pytest.mark.parametrize(
    ("vhost", "check", "detail", "fix"),
    [
        ("no-default-exchange", "rights", "write access to exchange 'amq.default'", r"|^amq\.default$'"),
        ("no-queues", "limits", "(0) is reached. A namespace needs up to 34 queues", "max-queues"),
        ("dropping", "policies", "drop messages", "reject-publish"),
    ],
)
def test_doctor_names_a_right_a_limit_or_a_policy_that_is_in_the_way(node, vhost, check, detail, fix):
    with contextlib.closing(Fleet(node.url_of(vhost))) as fleet:
        found = problems(fleet)[check]
    assert detail in found.detail and fix in found.fix


def test_the_count_of_queues_that_doctor_gives_is_that_of_a_namespace():
    assert len(fixed_queues()) == FIXED_QUEUES


def test_doctor_names_a_full_queue_and_the_actor_whose_mail_it_holds_up(node):
    with contextlib.closing(Fleet(node.url_of("short"))) as fleet:
        fleet.actors()

        def is_named():
            for number in range(4):  # A queue takes all that is already on its way, however far over its limit.
                fleet.await_state(fleet.client.put("default", number), "ready")
            return {"topology", "actors"} <= problems(fleet).keys()

        assert wait_until(is_named, timeout=60)
        assert all("raw.default" in each.detail for each in problems(fleet).values())


def test_with_the_least_rights_jobs_run_and_one_that_is_too_large_is_refused_alone(node):
    with contextlib.closing(Fleet(node.url_of("least-rights"))) as fleet:
        fleet.use(steady.app)
        fleet.actors()
        fleet.worker("tests.apps.steady:app")
        calls = [steady.work.bind(1), steady.work.bind(2, latch="x" * 600_000), steady.work.bind(3)]
        with pytest.raises(EnqueueRefused, match="limit is 524,288") as refusal:
            steady.app.enqueue_many_sync(calls)
        assert (len(refusal.value.ids), refusal.value.enqueued) == (1, 2)
        assert steady.work.options(delay=2.5, tags=["a"]).enqueue_sync(4).result_sync(60) == 4
        fleet.await_counts(done=3, ready=0)
        assert wait_until(lambda: not problems(fleet), timeout=30), problems(fleet)


def test_a_worker_on_many_queues_buries_only_the_jobs_that_outgrow_the_limit(fleet):
    fleet.use(bulky.app)
    fleet.queues.update(bulky.QUEUES)
    fleet.actors()
    worker = fleet.worker("tests.apps.bulky:app", "--queues", ",".join(["default", *bulky.QUEUES]))
    large_result = bulky.make.enqueue_sync(600_000)
    large_input = bulky.make.bind(300_000).then(bulky.echo, padding="y" * 300_000).enqueue_sync()
    large_error = bulky.fail.enqueue_sync(600_000, padding="y" * 519_000)
    large_status = bulky.echo.enqueue_sync("z" * 400_000)
    neighbours = [bulky.make.options(queue=queue).enqueue_sync(1) for queue in bulky.QUEUES]

    assert [job.result_sync(60) for job in neighbours] == ["x"] * len(bulky.QUEUES)
    assert large_status.result_sync(60) == "z" * 400_000
    assert "524,288" in fleet.await_state(large_result, "buried").explanation
    assert fleet.await_state(large_error, "buried").args["size"] == 600_000
    with pytest.raises(JobFailed, match="524,288"):
        large_input.result_sync(60)
    assert "Trying again" not in worker.log.read_text()
