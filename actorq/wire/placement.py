"""Messages about order, fairness and priority."""

from actorq.wire.addresses import Address
from actorq.wire.listings import ListPage
from actorq.wire.messages import Message, Question


class QueueInUse(Message, tag=130):
    """Broadcast to workers: this ranked or low queue has jobs, so those that serve its queue must consume from it."""

    address: Address


class CountUnstarted(Question, tag=131):
    """Answered with how many ready jobs with a placement these queues have that no worker has yet."""

    queues: list[str]


class RankLines(ListPage, tag=132):
    """For `LineInfo`s: the blocked lines first, then the longest."""


class RankTenants(ListPage, tag=133):
    """For `TenantInfo`s, the largest first."""
