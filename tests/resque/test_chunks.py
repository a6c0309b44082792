import math

import pytest
import redis.asyncio

from actorq.resque import worker_registry
from actorq.resque.chunks import CHUNK_JOBS, Chunks, Ending
from actorq.resque.settings import RedisSettings
from actorq.worker.settings import QueuePlan
from devkit.redis import RedisNode
from tests.resque.conftest import Space

pytestmark = pytest.mark.anyio


def connect(space):
    settings = RedisSettings(space.node.url, namespace=space.prefix)
    return settings.open(redis.asyncio), settings


async def test_a_chunk_is_bounded_in_jobs_and_in_bytes_and_keeps_the_order(space):
    small, large = [b"%d" % number for number in range(CHUNK_JOBS + 1)], [bytes(100_000)] * 100
    space.push("q", *small, *large)
    client, settings = connect(space)
    async with client:
        chunks = Chunks(client, settings, "shop", "q")
        taken = [await chunks.take() for _ in range(3)]
        assert await chunks.take() is None
        assert [each for chunk in taken for each in chunk.payloads.values()] == small + large
        assert len(taken[0].payloads) == CHUNK_JOBS
        names = await chunks.unconfirmed(math.inf)
        assert [await chunks.read(name, await chunks.positions(name)) for name in names] == taken
        assert await Chunks(client, settings, "other", "q").unconfirmed(math.inf) == []


async def test_a_job_is_counted_once_however_often_it_is_settled_even_when_redis_is_full():
    with RedisNode(config={"save": ""}) as node:
        space = Space(node)
        space.push("q", b"a", b"b")
        space.redis.config_set("maxmemory", 1)
        client, settings = connect(space)
        async with client:
            chunks = Chunks(client, settings, "shop", "q")
            chunk = await chunks.take()
            for _ in range(2):
                await chunks.settle(chunk.name, [Ending(0, "failed", "w", b'"why"')], 0)
            assert await chunks.due(10) == [chunk.name]
            for _ in range(2):
                await chunks.settle(chunk.name, [Ending(1, "processed", "w")], 0)
        counters = ["stat:failed", "stat:failed:w", "stat:processed", "stat:processed:w"]
        assert space.keys() == ["failed", *counters]
        assert (space.failures(), list(map(space.get, counters))) == (["why"], [1, 1, 1, 1])


async def test_one_bridge_counts_a_queue_until_it_gives_that_up(space):
    client, settings = connect(space)
    async with client:
        hold = Chunks(client, settings, "shop", "q").hold_recorder_lease
        turns = [("a", 60), ("b", 60), ("b", 0), ("a", 0), ("b", 60)]
        assert [await hold(*turn) for turn in turns] == [True, False, False, True, True]


async def test_the_records_of_a_bridge_that_was_killed_are_removed_by_another(space):
    space.redis.sadd(f"{space.prefix}workers", "ruby:1:q")
    client, settings = connect(space)
    async with client:
        dead, alive = (
            worker_registry.WorkerRegistry(client, settings, QueuePlan.parse(queues)) for queues in ("old", "a=2,b")
        )
        await dead.publish({"job": b"{}"})
        space.redis.zadd(f"{space.prefix}actorq:workers", dict.fromkeys([dead.poller, dead.worker_of("job")], 0))
        await alive.publish({})
    assert space.keys("*:old*") == []
    assert set(space.workers()) == {alive.poller, alive.worker_of("any"), "ruby:1:q"}
    assert alive.poller.endswith("-poller:a,a,b")
