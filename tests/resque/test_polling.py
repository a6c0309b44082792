import asyncio

import pytest

from actorq import App
from actorq.resque.bridge import Bridge
from actorq.resque.settings import RedisSettings
from actorq.testing import Harness
from actorq.worker.settings import QueuePlan

pytestmark = pytest.mark.anyio
INTERVAL = 3600.5


async def test_the_interval_is_slept_only_once_every_queue_is_empty(space, monkeypatch):
    app, idle, sleep = App(), asyncio.Event(), asyncio.sleep
    app.task(lambda: None, name="Noop")

    async def noting_sleep(seconds):
        if seconds == INTERVAL:
            idle.set()
        await sleep(seconds)

    monkeypatch.setattr("asyncio.sleep", noting_sleep)
    monkeypatch.setattr("actorq.resque.chunks.CHUNK_JOBS", 1)
    space.push("high", *[["Noop"]] * 40)
    space.push("low", ["Noop"])
    settings = RedisSettings(space.node.url, namespace=space.prefix)
    async with Harness(app) as harness, asyncio.timeout(60):
        await Bridge(app, settings, QueuePlan.parse("high,low"), INTERVAL).run(idle.wait())
        assert [job.queue for job in await harness.enqueued()] == ["high"] * 40 + ["low"]
