"""Waits for a result, and what a client leaves behind, on the in-memory broker and the real clock."""

import asyncio
import contextlib
import gc
import time
import types

import pytest

from actorq import Client, ConfigError, Interrupted
from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.client.broker_transport import BrokerTransport
from actorq.client.running import running
from actorq.link.link import Link
from actorq.model.errors import BrokerUnreachable
from actorq.model.keys import UniqueKey
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Submit, Turn
from tests.support.in_memory import transport_to_actors
from tests.support.ledger import job, verdict

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client():
    client = Client()
    async with transport_to_actors() as transport:
        with client.using(transport):
            yield client


async def test_a_wait_on_a_merged_duplicates_id_is_told_of_the_end_and_need_not_ask_again(client, monkeypatch):
    monkeypatch.setattr("actorq.client.job.WATCH_RENEWAL", 3600)
    transport, key = client.transport(), UniqueKey("k", 0, "merge")
    await transport.send(DISPATCHER, Submit(job("first", unique=key)), Submit(job("second", unique=key)))
    waiting = asyncio.create_task(client.job("second").result())
    for _ in range(5):  # Each answer follows one more of the wait's own.
        assert (await client.job("second").status()).id == "first"

    await transport.send(DISPATCHER, verdict("first", result=b"7"))

    assert await asyncio.wait_for(waiting, 30) == 7


async def test_a_job_that_blocks_in_a_wait_says_so_and_can_be_interrupted(client):
    events = []

    @contextlib.contextmanager
    def waiting():
        events.append("waiting")
        try:
            yield
        finally:
            events.append("done waiting")

    def raise_if_cancelled():
        events.append("checked")
        if events.count("checked") == 3:
            raise Interrupted("cancel")

    def wait():
        running.set(
            types.SimpleNamespace(
                waiting=waiting, raise_if_cancelled=raise_if_cancelled, raise_pending=lambda: None, turn=Turn(b"")
            )
        )
        with pytest.raises(Interrupted):
            client.job("child").result_sync()
        return client.job("child").status_sync().state  # Clean-up code is not interrupted.

    await client.transport().send(DISPATCHER, Submit(job("child")))

    assert await asyncio.to_thread(wait) == "ready"
    assert events == ["waiting", *["checked"] * 3, "done waiting"]


async def test_a_cancel_of_a_misspelt_queue_is_refused(client):
    await client.transport().send(DISPATCHER, Submit(job("a")))
    with pytest.raises(ConfigError, match=r"no queue 'defualt'.*'default'"):
        await client.cancel_queue("defualt")


async def test_a_close_while_a_question_is_opening_the_inbox_logs_nothing(monkeypatch, caplog):
    opening, failed = asyncio.Event(), asyncio.Event()

    async def declare_until_lost(connection, queue):
        opening.set()
        await connection.lost.wait()
        await asyncio.sleep(0)
        failed.set()
        raise BrokerUnreachable("Lost.")

    monkeypatch.setattr(MemoryConnection, "declare", declare_until_lost)
    transport = BrokerTransport(asyncio.get_running_loop(), Link(MemoryBroker(time.time), "t"), 30)
    await transport._pacer.pace(10_000)
    await opening.wait()
    await transport.close()
    await failed.wait()
    await asyncio.sleep(0)
    gc.collect()

    assert not caplog.records
