import asyncio
import threading

import pytest

from actorq import Client
from actorq.client import broker_transport
from actorq.client.portal import process_portal


@pytest.mark.parametrize("blocking", [True, False], ids=["close_sync", "close"])
def test_closing_a_client_gives_up_if_its_loop_is_stuck(rabbit_url, blocking, monkeypatch, caplog):
    monkeypatch.setattr(broker_transport, "DISCONNECT_TIMEOUT", 0.1)
    client, unstuck, timed_out = Client(rabbit_url, timeout=0.1), threading.Event(), []
    client.transport()
    process_portal().loop.call_soon_threadsafe(lambda: timed_out.append(not unstuck.wait(10)))
    try:
        client.close_sync() if blocking else asyncio.run(client.close())
        assert not timed_out
        assert "did not close within 0.2 s" in caplog.text
    finally:
        unstuck.set()
