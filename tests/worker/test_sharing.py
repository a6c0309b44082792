import time

import pytest

from actorq.broker.memory import MemoryBroker
from actorq.link.link import Link
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.report import Reporter
from actorq.worker.settings import QueuePlan
from actorq.worker.sharing import Sharing
from actorq.worker.verdict import Judge
from tests.worker.turns import local


@pytest.mark.anyio
@pytest.mark.parametrize("backlog", [False, True])
async def test_a_turn_is_given_up_for_an_idle_worker_but_not_to_the_tail_of_a_backlog(backlog):
    link, lines = Link(MemoryBroker(time.time), "test"), ReadyQueues(QueuePlan({"default": 1}))
    connection = await link.reconnector.ensure_declared(DISPATCHER)
    await connection.consume(link.reconnector.topology.name(DISPATCHER), 1, lambda delivery: None)
    if backlog:
        await link.send(work_queue("default"), local("queued").turn)
    waiting = local("waiting")
    waiting.received_at = 1.0
    lines.add(lines.by_queue["default"], [waiting])
    sharing = Sharing(link, lines, Reporter(link, Judge("busy")), "busy")
    sharing._wanted = {"default"}

    await sharing._give_up(now=10.0)

    assert lines.has_work() == backlog
    assert (sharing.gave_up_at == 10.0) != backlog
    await link.close()
