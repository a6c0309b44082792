"""What the bridge keeps in Redis, so that it can die at any moment.

A *chunk* is the jobs taken from a queue in one step: a hash from each job's position to its payload. It is `moving`
until the broker has confirmed it, then `moved` until each job has ended and been counted. A job's id comes from
its chunk and position, so a chunk can be sent any number of times, by any bridge.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from redis.asyncio import Redis

from actorq.model.ids import new_id
from actorq.resque.settings import RedisSettings

CHUNK_JOBS = 2048
CHUNK_BYTES = 4 << 20

# Each script starts with a removal. A Redis that is out of memory allows that, and then the rest of the
# script, which matters, since that is when its queues most need to drain.

# A script that fails is not rolled back, so the queue is trimmed last.
_TAKE = """
local queue, chunk, moving = KEYS[1], KEYS[2], KEYS[3]
local taken, size = {}, 0
if redis.call('LLEN', queue) == 0 then return taken end
redis.call('DEL', chunk)
while #taken < tonumber(ARGV[3]) and size < tonumber(ARGV[4]) do
    local page, fields = redis.call('LRANGE', queue, #taken, #taken + 31), {}
    if #page == 0 then break end
    for i, payload in ipairs(page) do
        fields[2 * i - 1], fields[2 * i] = string.format('%d', #taken), payload
        taken[#taken + 1], size = payload, size + #payload
    end
    redis.call('HSET', chunk, unpack(fields))
end
redis.call('ZADD', moving, ARGV[2], ARGV[1])
redis.call('LTRIM', queue, #taken, -1)
return taken
"""

# A job is counted in the step that drops it from its chunk, so only once.
_SETTLE = """
local chunk, moving, moved, failed, stat = KEYS[1], KEYS[2], KEYS[3], KEYS[4], ARGV[3]
redis.call('ZREM', moved, ARGV[1])
redis.call('ZADD', moved, ARGV[2], ARGV[1])
redis.call('ZREM', moving, ARGV[1])
for i = 4, #ARGV, 4 do
    local position, counter, worker, failure = unpack(ARGV, i, i + 3)
    if failure ~= '' and redis.call('HEXISTS', chunk, position) == 1 then redis.call('RPUSH', failed, failure) end
    if redis.call('HDEL', chunk, position) == 1 and counter ~= '' then
        redis.call('INCR', stat .. counter)
        redis.call('INCR', stat .. counter .. ':' .. worker)
    end
end
if redis.call('EXISTS', chunk) == 0 then redis.call('ZREM', moved, ARGV[1]) end
"""

_HOLD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1
"""


class Chunk(NamedTuple):
    name: str
    payloads: dict[int, bytes]


class Ending(NamedTuple):
    """How one job of a chunk ended. `counter` is "processed", "failed", or empty if it counts as neither."""

    position: int
    counter: str = ""
    worker: str = ""
    failure: bytes = b""


def job_id(chunk: str, position: int) -> str:
    return f"{chunk}-{position:04d}"


class Chunks:
    """The chunks of one queue that are bound for one actorq namespace."""

    def __init__(self, redis: Redis, settings: RedisSettings, namespace: str, queue: str) -> None:
        self.queue = queue
        self._redis = redis
        self._key = settings.key
        self._namespace = namespace
        self._moving, self._moved, self._counter = (
            self._own_key(kind, queue) for kind in ("moving", "moved", "counter")
        )
        self._take, self._settle, self._hold = map(redis.register_script, (_TAKE, _SETTLE, _HOLD))

    async def take(self) -> Chunk | None:
        name = new_id()
        keys = [self._key("queue", self.queue), self._chunk_key(name), self._moving]
        payloads = await self._take(keys, [name, time.time(), CHUNK_JOBS, CHUNK_BYTES])
        return Chunk(name, dict(enumerate(payloads))) if payloads else None

    async def unconfirmed(self, taken_before: float) -> list[str]:
        return _text(await self._redis.zrangebyscore(self._moving, "-inf", taken_before))

    async def due(self, limit: int) -> list[str]:
        """Moved chunks that it is time to check."""
        return _text(await self._redis.zrangebyscore(self._moved, "-inf", time.time(), 0, limit))

    async def positions(self, chunk: str) -> list[int]:
        return sorted(map(int, await self._redis.hkeys(self._chunk_key(chunk))))

    async def read(self, chunk: str, positions: list[int]) -> Chunk:
        """The payloads of the jobs that no bridge has settled meanwhile."""
        found = await self._redis.hmget(self._chunk_key(chunk), list(map(str, positions))) if positions else []
        return Chunk(
            chunk, {position: each for position, each in zip(positions, found, strict=True) if isinstance(each, bytes)}
        )

    async def settle(self, chunk: str, endings: Sequence[Ending], check_in: float) -> None:
        """Note that the broker has the chunk, and record the jobs that have ended."""
        keys = [self._chunk_key(chunk), self._moving, self._moved, self._key("failed")]
        fields = [field for ending in endings for field in ending]
        await self._settle(keys, [chunk, time.time() + check_in, self._key("stat", ""), *fields])

    async def hold_recorder_lease(self, bridge: str, seconds: float) -> bool:
        """Take or renew the lease that lets one bridge record this queue's jobs. With 0 seconds, release it."""
        return bool(await self._hold([self._counter], [bridge, round(seconds * 1000)]))

    async def finished(self) -> bool:
        return not await self._redis.exists(self._key("queue", self.queue), self._moving, self._moved)

    def _chunk_key(self, chunk: str) -> str:
        return self._own_key("lot", chunk)  # Every version of the bridge must use the same word.

    def _own_key(self, kind: str, name: str) -> str:
        return self._key("actorq", self._namespace, kind, name)


def _text(members: Sequence[object]) -> list[str]:
    return [member.decode() for member in members if isinstance(member, bytes)]
