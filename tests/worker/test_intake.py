import time

import pytest

from actorq.broker.memory import MemoryBroker
from actorq.broker.port import Delivery
from actorq.link.link import Link
from actorq.sdk.app import App
from actorq.wire.codec import encode, pack
from actorq.worker.attempt import Runner
from actorq.worker.intake import Intake, Subscription
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.report import Reporter
from actorq.worker.settings import QueuePlan
from actorq.worker.slots import Slots
from actorq.worker.verdict import Judge
from tests.worker.turns import local


@pytest.mark.anyio
async def test_a_copy_of_a_live_turn_is_dropped_even_after_a_copy_of_an_older_one():
    link, lines = Link(MemoryBroker(time.time), "test"), ReadyQueues(QueuePlan({"default": 1}))
    slots = Slots(1, lines, Runner(App(), Judge("worker"), None), None, None, None)
    intake = Intake(link, slots, Reporter(link, Judge("worker")), None, None)
    subscription = Subscription(lines.by_queue["default"], "default")

    for tag, number in enumerate([2, 1, 2]):
        intake._receive(None, subscription, Delivery(pack([encode(local(number=number).turn)]), tag, repeat=bool(tag)))

    assert [each.turn.number for each in iter(lines.take, None)] == [2, 1]
