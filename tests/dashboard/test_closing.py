import asyncio

from actorq.dashboard import Dashboard


def test_blocking_code_can_close_a_dashboard_whose_event_loop_has_ended(fleet):
    dashboard, sent = Dashboard(fleet.url, namespace=fleet.namespace), []

    async def send(message):
        sent.append(message)

    asyncio.run(dashboard({"type": "http", "method": "GET", "path": "/readyz", "headers": []}, None, send))
    reconnector = dashboard._client.transport().link.reconnector
    assert (sent[0]["status"], reconnector.connected) == (200, True)
    sampling = dashboard._history._sampling
    dashboard.close_sync()
    assert (reconnector.connected, sampling._task.done()) == (False, True)
