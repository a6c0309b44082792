import random

import pytest
from pamqp.body import ContentBody
from pamqp.commands import Basic
from pamqp.frame import marshal
from pamqp.header import ContentHeader
from pamqp.heartbeat import Heartbeat

from actorq.broker.rabbit.frames import REPEAT, DeliveryFilter


def delivery(channel, tag, parts, *, redelivered=False, kind=None):
    start = Basic.Deliver(f"consumer {channel}", tag, redelivered, "exchange", "key")
    header = ContentHeader(0, sum(map(len, parts)), Basic.Properties(message_type=kind))
    return [marshal(frame, channel) for frame in (start, header, *map(ContentBody, parts))]


@pytest.mark.parametrize("seed", range(20))
def test_deliveries_are_taken_out_however_their_bytes_are_cut_and_their_channels_mixed(seed):
    chance, other = random.Random(seed), marshal(Basic.CancelOk("consumer 3"), 3)
    channels = [
        delivery(1, 1, [b"one", b"\xce" * 5000]) + delivery(1, 2, [], redelivered=True),
        delivery(2, 2**40, [b"two"], kind=REPEAT),
        [other, other],
    ]
    stream = b""
    while channels := list(filter(None, channels)):
        stream += chance.choice(channels).pop(0)
    passed, delivered = [], []
    frames = DeliveryFilter(passed.append, delivered.append)
    while stream:
        size = chance.choice([1, 7, 8, 100, 10_000])
        frames.feed(stream[:size])
        stream = stream[size:]
    seen = ((each.consumer, each.tag, each.redelivered, each.sent_twice, b"".join(each.parts)) for each in delivered)
    assert sorted(seen) == [
        (b"consumer 1", 1, False, False, b"one" + b"\xce" * 5000),
        (b"consumer 1", 2, True, False, b""),
        (b"consumer 2", 2**40, False, True, b"two"),
    ]
    assert [each for each in passed if each != Heartbeat.value] == [other, other]


def test_aiormq_sees_that_the_connection_lives_while_a_large_delivery_is_still_arriving():
    passed, delivered = [], []
    DeliveryFilter(passed.append, delivered.append).feed(b"".join(delivery(1, 1, [b"first", b"last"])[:-1]))
    assert (passed, delivered) == ([Heartbeat.value], [])
