import math

import pytest
import redis.asyncio

from actorq.resque import roster
from actorq.resque.lots import LOT_JOBS, Ending, Lots
from actorq.resque.settings import RedisSettings
from actorq.worker.settings import QueuePlan
from devkit.redis import RedisNode
from tests.resque.conftest import Space

pytestmark = pytest.mark.anyio


def connect(space):
    settings = RedisSettings(space.node.url, namespace=space.prefix)
    return settings.open(redis.asyncio), settings


async def test_a_lot_is_bounded_in_jobs_and_in_bytes_and_keeps_the_order(space):
    small, large = [b"%d" % number for number in range(LOT_JOBS + 1)], [bytes(100_000)] * 100
    space.push("q", *small, *large)
    client, settings = connect(space)
    async with client:
        lots = Lots(client, settings, "shop", "q")
        taken = [await lots.take() for _ in range(3)]
        assert await lots.take() is None
        assert [each for lot in taken for each in lot.payloads.values()] == small + large
        assert len(taken[0].payloads) == LOT_JOBS
        names = await lots.unconfirmed(math.inf)
        assert [await lots.read(name, await lots.places(name)) for name in names] == taken
        assert await Lots(client, settings, "other", "q").unconfirmed(math.inf) == []


async def test_a_job_is_counted_once_however_often_it_is_settled_even_when_redis_is_full():
    with RedisNode(config={"save": ""}) as node:
        space = Space(node)
        space.push("q", b"a", b"b")
        space.redis.config_set("maxmemory", 1)
        client, settings = connect(space)
        async with client:
            lots = Lots(client, settings, "shop", "q")
            lot = await lots.take()
            for _ in range(2):
                await lots.settle(lot.name, [Ending(0, "failed", "w", b'"why"')], 0)
            assert await lots.due(10) == [lot.name]
            for _ in range(2):
                await lots.settle(lot.name, [Ending(1, "processed", "w")], 0)
        counters = ["stat:failed", "stat:failed:w", "stat:processed", "stat:processed:w"]
        assert space.keys() == ["failed", *counters]
        assert (space.failures(), list(map(space.get, counters))) == (["why"], [1, 1, 1, 1])


async def test_one_bridge_counts_a_queue_until_it_gives_that_up(space):
    client, settings = connect(space)
    async with client:
        hold = Lots(client, settings, "shop", "q").hold_count
        turns = [("a", 60), ("b", 60), ("b", 0), ("a", 0), ("b", 60)]
        assert [await hold(*turn) for turn in turns] == [True, False, False, True, True]


async def test_the_records_of_a_bridge_that_was_killed_are_removed_by_another(space):
    space.redis.sadd(f"{space.prefix}workers", "ruby:1:q")
    client, settings = connect(space)
    async with client:
        dead, alive = (roster.Roster(client, settings, QueuePlan.parse(queues)) for queues in ("old", "a=2,b"))
        await dead.publish({"job": b"{}"})
        space.redis.zadd(f"{space.prefix}actorq:workers", dict.fromkeys([dead.poller, dead.worker_of("job")], 0))
        await alive.publish({})
    assert space.keys("*:old*") == []
    assert set(space.workers()) == {alive.poller, alive.worker_of("any"), "ruby:1:q"}
    assert alive.poller.endswith("-poller:a,a,b")
