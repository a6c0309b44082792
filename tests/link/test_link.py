import asyncio
import time
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.broker.port import SMALL_MESSAGE_BYTES, Rejected, TooLarge
from actorq.link.answers import AnswerParts, split_answer
from actorq.link.link import Link, confirmed
from actorq.link.sender import PARCEL_BYTES, REJECTIONS_DOUBTED, WORK_PARCEL_MESSAGES
from actorq.model.errors import ActorUnavailable, BrokerUnreachable
from actorq.wire.addresses import DISPATCHER, TAGS, feed_topic, work_queue
from actorq.wire.codec import PARCEL_OVERHEAD, decode_message, encode, unpack
from actorq.wire.messages import Answer, Ping, Turn

pytestmark = pytest.mark.anyio
WORK = work_queue("default")


@pytest.fixture
def broker():
    return MemoryBroker(time.time)


def parcels(broker):
    return [unpack(body, "test") for body, _ in broker.queues["t.work.default"].ready]


async def test_a_lone_message_leaves_alone_and_overlapping_ones_share_parcels_in_order(broker):
    link, turns = Link(broker, "t"), [Turn(b"", number) for number in range(WORK_PARCEL_MESSAGES + 3)]
    await link.send(WORK, turns[0])
    await asyncio.gather(*(link.send(WORK, turn) for turn in turns[1:]))
    assert parcels(broker) == [turns[:1], turns[1:-2], turns[-2:]]


@pytest.mark.parametrize(("count", "largest"), [(2000, 128), (4096, 256), (20_000, 512)])
async def test_work_parcels_grow_only_when_there_are_plenty_to_go_round(broker, count, largest):
    await confirmed(Link(broker, "t").publish(WORK, [encode(Turn(b""))] * count))
    assert (max(map(len, parcels(broker))), sum(map(len, parcels(broker)))) == (largest, count)


async def test_parcels_are_capped_in_bytes(broker):
    await confirmed(Link(broker, "t").publish(WORK, [encode(Turn(bytes(PARCEL_BYTES // 3)))] * 8))
    assert list(map(len, parcels(broker))) == [2] * 4


async def test_a_parcel_whose_confirm_was_lost_is_sent_again_as_a_repeat(broker, monkeypatch):
    async def store_and_drop(connection, queue, body, repeat):
        monkeypatch.undo()
        await connection.publish(queue, body, repeat=repeat)
        await connection.close()
        raise BrokerUnreachable("Cut off.")

    monkeypatch.setattr(MemoryConnection, "publish", store_and_drop)
    await Link(broker, "t").send(WORK, Turn(b""))
    assert [repeat for _, repeat in broker.queues["t.work.default"].ready] == [False, True]


async def test_a_broadcast_that_is_not_confirmed_keeps_no_later_one_from_its_listeners(broker, monkeypatch):
    async def deliver_and_never_confirm(connection, topic, body):
        heard.put_nowait(unpack(body, "test"))
        await asyncio.Event().wait()

    link, heard = Link(broker, "t"), asyncio.Queue()
    monkeypatch.setattr(MemoryConnection, "broadcast", deliver_and_never_confirm)
    for number in (1, 2, 3):
        link.publish(feed_topic(TAGS), [encode(Turn(b"", number))])
        async with asyncio.timeout(10):
            assert await heard.get() == [Turn(b"", number)]


async def test_what_times_out_behind_a_stuck_round_is_let_go(broker, monkeypatch):
    async def never_confirm(*_, **__):
        published.set()
        await asyncio.Event().wait()

    link, published = Link(broker, "t"), asyncio.Event()
    monkeypatch.setattr(MemoryConnection, "publish", never_confirm)
    link.publish(WORK, [encode(Turn(b""))])
    await published.wait()

    outcome = weakref.ref(link.publish(WORK, [encode(Turn(b""))], timeout=0.01)[0].outcome)
    assert isinstance(await outcome(), BrokerUnreachable)

    await asyncio.sleep(0)  # The callback that woke this task holds the future.
    assert outcome() is None
    await link.close()


async def test_closing_ends_a_question_instead_of_connecting_again(broker):
    link = Link(broker, "t")
    await link.send(WORK, Turn(b""))
    asking = asyncio.create_task(link.ask(DISPATCHER, Ping, None, 30, absence=30))
    await link.close()
    with pytest.raises(BrokerUnreachable, match="client was closed"):
        await asking


@pytest.mark.parametrize(("rejections", "stored"), [(REJECTIONS_DOUBTED, 1), (REJECTIONS_DOUBTED + 1, 0)])
async def test_a_queue_that_rejects_is_given_time_to_start(broker, monkeypatch, rejections, stored):
    left = [Rejected("Not now.")] * rejections

    async def reject_at_first(connection, queue, body, repeat, publish=MemoryConnection.publish):
        if left:
            raise left.pop()
        await publish(connection, queue, body, repeat=repeat)

    monkeypatch.setattr(MemoryConnection, "publish", reject_at_first)
    monkeypatch.setattr("actorq.link.sender.RETRY_PAUSE", 0)
    (publication,) = Link(broker, "t").publish(WORK, [encode(Turn(b""))], timeout=30)

    assert isinstance(await publication.outcome, Rejected) != bool(stored)
    assert (len(parcels(broker)), publication.maybe_stored) == (stored, bool(stored))


async def test_a_question_that_goes_through_another_actor_blames_either_for_its_delay(broker, monkeypatch):
    monkeypatch.setattr("actorq.link.link.CHECK_INTERVAL", 0)
    link = Link(broker, "t")
    for actor in (DISPATCHER, TAGS):
        await (await link.reconnector.ensure_declared(actor)).consume(
            link.reconnector.topology.name(actor), 1, lambda delivery: None
        )
    with pytest.raises(ActorUnavailable, match="The dispatcher or the tags actor is more than"):
        await link.ask(TAGS, Ping, None, 1, absence=0, via=DISPATCHER)


@given(st.integers(200, 3 * PARCEL_BYTES), st.lists(st.integers(0, 2 * SMALL_MESSAGE_BYTES), max_size=20))
def test_whatever_the_limit_no_parcel_exceeds_it_and_all_that_is_confirmed_arrives_in_order(limit, sizes):
    async def publish():
        publications = Link(broker, "t").publish(WORK, [encode(Turn(bytes(size))) for size in sizes])
        return [(each.messages, await each.outcome) for each in publications]

    broker = MemoryBroker(time.time, max_message_bytes=limit)
    outcomes = asyncio.run(publish())

    arrived = [encode(turn) for parcel in (parcels(broker) if sizes else []) for turn in parcel]
    assert arrived == [message for messages, error in outcomes if error is None for message in messages]
    for messages, error in outcomes:
        assert error is None or (error.limit == limit and max(map(len, messages)) + PARCEL_OVERHEAD > limit)
        assert error is None or len(messages) == 1 or limit < SMALL_MESSAGE_BYTES + PARCEL_OVERHEAD


async def test_a_message_that_would_not_leave_its_headroom_is_refused():
    link = Link(MemoryBroker(time.time, max_message_bytes=100_000), "t")
    await confirmed(link.publish(WORK, [bytes(99_000)]))
    with pytest.raises(TooLarge, match="limit is 100,000"):
        await confirmed(link.publish(WORK, [bytes(99_000)], headroom=4096))


def test_an_answer_that_is_sent_again_after_some_of_its_parts_is_joined_once():
    answer, joiner = Answer("ref", bytes(range(256)) * 4), AnswerParts()
    parts = split_answer(encode(answer), 200)
    assert max(map(len, parts)) <= 200
    joined = [joiner.add(decode_message(part)) for part in parts[:2] + parts[3:] + parts]
    assert list(filter(None, joined)) == [answer]


async def test_trouble_that_lasts_is_logged_again_but_not_at_every_try(broker, caplog, monkeypatch):
    reconnector = Link(broker, "t").reconnector
    for text in ("Full.", "Away.", "Full."):
        reconnector.log_once(Rejected(text))
    monkeypatch.setattr("actorq.link.reconnector.LOG_INTERVAL", 0)
    reconnector.log_once(Rejected("Full."))
    assert [message.split()[0] for message in caplog.messages] == ["Full.", "Away.", "Full."]
