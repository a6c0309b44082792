import asyncio

from actorq.dashboard import Dashboard


def test_blocking_code_can_close_a_dashboard_whose_event_loop_has_ended(fleet):
    dashboard, sent = Dashboard(fleet.url, namespace=fleet.namespace), []

    async def send(message):
        sent.append(message)

    asyncio.run(dashboard({"type": "http", "method": "GET", "path": "/readyz", "headers": []}, None, send))
    dialer = dashboard._client.session().link.dialer
    assert (sent[0]["status"], dialer.connected) == (200, True)
    dashboard.close_sync()
    assert (dialer.connected, dashboard._history._sampling.cancelled()) == (False, True)
