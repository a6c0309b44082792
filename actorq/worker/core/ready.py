"""The jobs that wait in this process for a slot, and the order in which they get one."""

import itertools
from collections import deque
from collections.abc import Callable

from actorq.wire.addresses import Address, placed_queue, work_queue
from actorq.worker.core.job import LocalJob
from actorq.worker.settings import QueuePlan


class ReadyQueue:
    """The waiting jobs from one broker queue. It is `expecting` while the broker may have more than has arrived."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.name = ready_name(address)
        self.jobs: deque[LocalJob] = deque()
        self.expecting = False


class ServedQueue:
    """A queue as users know it: its plain jobs and, once they are in use, its ranked and its low ones."""

    def __init__(self, name: str, weight: int, rank: int) -> None:
        self.weight = weight
        self.rank = rank
        self.credit = weight
        self.plain = ReadyQueue(work_queue(name))
        self.ranked: ReadyQueue | None = None
        self.low: ReadyQueue | None = None
        self.parts = [self.plain]
        # Plain jobs take turns with ranked ones, unless those are urgent.
        self.plain_is_next = False

    def front(self) -> ReadyQueue | None:
        """Where the next job comes from, though it may not have arrived. None if there is nothing to wait for."""
        plain, ranked = self.plain, self.ranked
        if ranked is not None and (ranked.jobs or ranked.expecting):
            is_urgent = ranked.jobs and priority_of(ranked.jobs[0]) > 0
            return plain if plain.jobs and self.plain_is_next and not is_urgent else ranked
        return next((each for each in (plain, self.low) if each and (each.jobs or each.expecting)), None)


class ReadyQueues:
    """Serves queues in strict order or by weight.

    A queue that is empty but expecting holds up the others. Otherwise a short gap between two deliveries would let a
    low queue overtake a high one's backlog.
    """

    def __init__(self, plan: QueuePlan) -> None:
        self.strict = plan.strict
        self.served = {
            name: ServedQueue(name, weight, rank) for rank, (name, weight) in enumerate(plan.weights.items())
        }
        self.by_name = {name: queue.plain for name, queue in self.served.items()}
        self.count = 0
        self.size = 0
        self._active: deque[ServedQueue] = deque()

    def lacks(self, address: Address) -> bool:
        """Whether this is a ranked or a low queue that it should serve, and does not yet."""
        return address.name in self.served and ready_name(address) not in self.by_name

    def include(self, address: Address) -> ReadyQueue | None:
        """Start to serve a ranked or a low queue. Gives it, unless it is served already or is for other workers."""
        if not self.lacks(address):
            return None
        served = self.served[address.name]
        queue = self.by_name[ready_name(address)] = ReadyQueue(address)
        served.parts.append(queue)
        if address.kind == "low":
            served.low = queue
        else:
            served.ranked = queue
        return queue

    def source_of(self, local: LocalJob) -> ReadyQueue:
        placement = local.turn.placement
        placed = placement and self.by_name.get(ready_name(placed_queue(local.queue, placement)))
        return placed or self.by_name[local.queue]

    def add(self, queue: ReadyQueue, jobs: list[LocalJob]) -> None:
        overtakes = False
        if queue.address.kind != "work":
            priorities = map(priority_of, (queue.jobs[-1], *jobs) if queue.jobs else jobs)
            overtakes = any(first < second for first, second in itertools.pairwise(priorities))
        queue.jobs += jobs
        if overtakes:
            queue.jobs = deque(sorted(queue.jobs, key=priority_of, reverse=True))
        self.count += len(jobs)
        self.size += sum(len(local.turn.job) for local in jobs)
        self._activate(queue)

    def expect(self, queue: ReadyQueue, expecting: bool) -> None:
        served = self.served[queue.address.name]
        goes_before_another = queue is served.ranked or (queue is served.plain and served.low is not None)
        queue.expecting = expecting and (goes_before_another or len(self.served) > 1)
        self._activate(queue)

    def peek(self) -> LocalJob | None:
        queue = self._front()
        return queue.jobs[0] if queue and queue.jobs else None

    def take(self) -> LocalJob | None:
        active = self._active
        if active and active[0].ranked is None and active[0].plain.jobs:
            local = active[0].plain.jobs.popleft()
        elif (queue := self._front()) and queue.jobs:
            local = queue.jobs.popleft()
            active[0].plain_is_next = queue is active[0].ranked and priority_of(local) <= 0
        else:
            return None
        self.count -= 1
        self.size -= len(local.turn.job)
        if len(active) > 1 and not self.strict:
            served = active[0]
            served.credit -= 1
            if not served.credit:
                served.credit = served.weight
                active.rotate(-1)
        return local

    def awaited(self) -> list[ReadyQueue]:
        """The empty queues that other jobs may be waiting behind."""
        if not self.count:
            return []
        return [queue for served in self._active for queue in served.parts if queue.expecting and not queue.jobs]

    def remove(self, unwanted: Callable[[LocalJob], bool]) -> list[LocalJob]:
        removed: list[LocalJob] = []
        for queue in (queue for served in self._active for queue in served.parts):
            for _ in range(len(queue.jobs)):
                local = queue.jobs.popleft()
                (removed if unwanted(local) else queue.jobs).append(local)
        self.count -= len(removed)
        self.size -= sum(len(local.turn.job) for local in removed)
        return removed

    def _front(self) -> ReadyQueue | None:
        active = self._active
        while active:
            if (queue := active[0].front()) is not None:
                return queue
            active.popleft()
        return None

    def _activate(self, queue: ReadyQueue) -> None:
        if (served := self.served[queue.address.name]) not in self._active:
            self._active.append(served)
            if self.strict:
                self._active = deque(sorted(self._active, key=lambda each: each.rank))


def ready_name(address: Address) -> str:
    """No queue's name has a `#`."""
    return address.name if address.kind == "work" else f"{address.name}#{address.kind}"


def priority_of(local: LocalJob) -> int:
    placement = local.turn.placement
    return (placement.priority or 0) if placement else 0
