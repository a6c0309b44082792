"""A producer's notices, when the dispatcher's mailbox is slower to confirm than the work queue."""

import asyncio
import time

import pytest

from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.client.broker_transport import FIRST_NOTICE_TIMEOUT, BrokerTransport
from actorq.client.transport import OutgoingJobs
from actorq.link.link import Link
from actorq.link.notices import UNCONFIRMED_BYTES
from actorq.link.sender import PARCEL_BYTES
from actorq.model.envelope import Envelope
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import unpack
from tests.support.virtual_loop import VirtualLoop

TIMEOUT = 10
JOB_BYTES = PARCEL_BYTES
JOBS = 40


class Rig:
    def __init__(self, monkeypatch, confirm):
        self.broker = MemoryBroker(time.time)
        self.link = Link(self.broker, "t")
        self.transport = BrokerTransport(asyncio.get_running_loop(), self.link, TIMEOUT)
        self.waits = []
        self.most_held = 0

        async def publish(connection, queue, body, publish=MemoryConnection.publish, **options):
            if queue == self.link.reconnector.topology.name(DISPATCHER):
                await confirm()
            await publish(connection, queue, body, **options)

        monkeypatch.setattr(MemoryConnection, "publish", publish)

    async def enqueue(self, count):
        now = asyncio.get_running_loop().time
        for _ in range(count):
            jobs, began = OutgoingJobs(), now()
            jobs.add(Envelope(str(len(self.waits)), "work", "default", b"x" * JOB_BYTES, 0.0), plain=True)
            await self.transport.send_jobs(jobs)
            self.waits.append(now() - began)
            self.most_held = max(self.most_held, (len(self.waits) - self.stored(DISPATCHER)) * JOB_BYTES)

    def stored(self, address):
        queue = self.broker.queues.get(self.link.reconnector.topology.name(address))
        return sum(len(unpack(body, "")) for body, _ in queue.ready) if queue else 0


def run(scenario):
    async def main():
        playing = asyncio.create_task(scenario())
        await asyncio.get_running_loop().run_for(1000)
        playing.result()

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main())


def test_a_slow_mailbox_holds_the_producer_back_and_hears_of_every_job(monkeypatch):
    async def scenario():
        rig = Rig(monkeypatch, lambda: asyncio.sleep(1))
        await rig.enqueue(JOBS)
        await rig.link.flush(TIMEOUT)
        assert rig.most_held <= UNCONFIRMED_BYTES + JOB_BYTES
        assert (rig.stored(work_queue("default")), rig.stored(DISPATCHER)) == (JOBS, JOBS)

    run(scenario)


def test_a_stuck_mailbox_delays_enqueues_only_at_first_and_gets_notices_again_once_it_moves(monkeypatch):
    async def scenario():
        moves = asyncio.Event()
        rig = Rig(monkeypatch, moves.wait)
        await rig.enqueue(JOBS)
        assert rig.stored(work_queue("default")) == JOBS
        assert sum(rig.waits) == pytest.approx(FIRST_NOTICE_TIMEOUT + TIMEOUT / 2)

        moves.set()
        await rig.link.flush(TIMEOUT)
        kept = rig.stored(DISPATCHER)
        assert 0 < kept * JOB_BYTES <= UNCONFIRMED_BYTES + JOB_BYTES

        await rig.enqueue(1)
        await rig.link.flush(TIMEOUT)
        assert rig.stored(DISPATCHER) == kept + 1

    run(scenario)
