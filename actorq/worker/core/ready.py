"""The jobs that wait in this process for a slot, and the order in which they get one."""

from collections import deque
from collections.abc import Callable

from actorq.worker.core.job import LocalJob
from actorq.worker.settings import QueuePlan


class ReadyQueue:
    """One queue's waiting jobs. It is `expecting` while the broker may have more than has arrived."""

    def __init__(self, name: str, weight: int, rank: int) -> None:
        self.name = name
        self.weight = weight
        self.rank = rank
        self.jobs: deque[LocalJob] = deque()
        self.expecting = False
        self.credit = weight


class ReadyQueues:
    """Serves queues in strict order or by weight.

    A queue that is empty but expecting holds up the others. Otherwise a short gap between two deliveries would let a
    low queue overtake a high one's backlog.
    """

    def __init__(self, plan: QueuePlan) -> None:
        self.strict = plan.strict
        self.by_name = {
            name: ReadyQueue(name, weight, rank) for rank, (name, weight) in enumerate(plan.weights.items())
        }
        self.count = 0
        self.size = 0
        self._active: deque[ReadyQueue] = deque()

    def add(self, queue: ReadyQueue, jobs: list[LocalJob]) -> None:
        queue.jobs += jobs
        self.count += len(jobs)
        self.size += sum(len(local.turn.job) for local in jobs)
        self._activate(queue)

    def expect(self, queue: ReadyQueue, expecting: bool) -> None:
        queue.expecting = expecting and len(self.by_name) > 1
        self._activate(queue)

    def peek(self) -> LocalJob | None:
        active = self._active
        while active and not active[0].jobs and not active[0].expecting:
            active.popleft()
        return active[0].jobs[0] if active and active[0].jobs else None

    def take(self) -> LocalJob | None:
        active = self._active
        if not (active and active[0].jobs) and self.peek() is None:
            return None
        queue = active[0]
        local = queue.jobs.popleft()
        self.count -= 1
        self.size -= len(local.turn.job)
        if len(active) > 1 and not self.strict:
            queue.credit -= 1
            if not queue.credit:
                queue.credit = queue.weight
                active.rotate(-1)
        return local

    def awaited(self) -> list[ReadyQueue]:
        """The empty queues that other jobs may be waiting behind."""
        return [queue for queue in self._active if queue.expecting and not queue.jobs] if self.count else []

    def remove(self, unwanted: Callable[[LocalJob], bool]) -> list[LocalJob]:
        removed: list[LocalJob] = []
        for queue in self._active:
            for _ in range(len(queue.jobs)):
                local = queue.jobs.popleft()
                (removed if unwanted(local) else queue.jobs).append(local)
        self.count -= len(removed)
        self.size -= sum(len(local.turn.job) for local in removed)
        return removed

    def _activate(self, queue: ReadyQueue) -> None:
        if queue not in self._active:
            self._active.append(queue)
            if self.strict:
                self._active = deque(sorted(self._active, key=lambda each: each.rank))
