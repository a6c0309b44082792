import pytest

from actorq import Concurrency
from actorq.broker.memory import MemoryBroker
from actorq.link.link import Link
from actorq.runtime.checkpoint import Checkpoints
from actorq.runtime.committer import Committer
from tests.support.gatehouse import Gatehouse


@pytest.mark.anyio
async def test_fencing_tokens_go_on_rising_in_each_store_that_is_adopted():
    lost, *adopted = (Gatehouse() for _ in range(3))
    gate, checkpoints = (
        Concurrency("one", limit=1),
        Checkpoints(Link(MemoryBroker(float), "t").reconnector, "coordinator"),
    )
    tokens = [lost.acquire(0, gate).token]
    await checkpoints.write(lost.committer.checkpoint)
    for seconds, house in enumerate(adopted):
        assert await checkpoints.adopt(house.store, house.now + seconds)
        house.committer = Committer(house.actor, house.store, house.now)
        tokens.append(house.acquire(0, gate).token)
    assert tokens[0] < tokens[1] < tokens[2]
