"""The turns that wait in this process, and the order in which slots take them."""

import itertools
import threading
from collections import deque
from collections.abc import Callable

from actorq.worker.local_job import LocalJob
from actorq.worker.settings import QueuePlan


class ReadyQueue:
    """One queue's waiting turns. It is `expecting` while the broker may have more than has arrived."""

    def __init__(self, queue: str, weight: int, rank: int) -> None:
        self.queue = queue
        self.weight = weight
        self.rank = rank
        self.turns: deque[LocalJob] = deque()
        self.expecting = False
        self.credit = weight


class ReadyQueues:
    """Filled by the broker's thread and emptied by the slots.

    A line that is empty but expecting holds up the others, or a short gap between two deliveries
    would let a low queue overtake a high one's backlog.
    """

    def __init__(self, plan: QueuePlan) -> None:
        self.strict = plan.strict
        self.by_queue = {
            name: ReadyQueue(name, weight, rank) for rank, (name, weight) in enumerate(plan.weights.items())
        }
        self.waiting = 0
        self.closed = False
        self._active: deque[ReadyQueue] = deque()
        # Suspects run one at a time, and must not block the turns behind them meanwhile.
        self._suspects: deque[LocalJob] = deque()
        self._suspect: LocalJob | None = None
        self._lock = threading.Lock()

    def add(self, line: ReadyQueue, turns: list[LocalJob]) -> None:
        with self._lock:
            for local in turns:
                (self._suspects if local.turn.start_mode == "isolate" else line.turns).append(local)
            self.waiting += len(turns)
            self._activate(line)

    def expect(self, line: ReadyQueue, expecting: bool) -> None:
        with self._lock:
            line.expecting = expecting and len(self.by_queue) > 1
            self._activate(line)

    def take(self, fits: Callable[[LocalJob], bool] | None = None) -> LocalJob | None:
        """The next turn, if there is one and it `fits`."""
        with self._lock:
            if self.closed or not self.waiting:
                return None
            if self._suspects and (self._suspect is None or self._suspect.stage == "over"):
                if fits is not None:
                    return None
                local = self._suspect = self._suspects.popleft()
            else:
                line = self._head()
                if line is None or not line.turns or (fits is not None and not fits(line.turns[0])):
                    return None
                local = line.turns.popleft()
                if not self.strict:
                    line.credit -= 1
                    if not line.credit:
                        line.credit = line.weight
                        self._active.rotate(-1)
            self.waiting -= 1
            local.stage = "taken"
            return local

    def upcoming(self, count: int) -> list[LocalJob]:
        """Up to `count` turns of the line whose turn it is."""
        with self._lock:
            line = self._head()
            return list(itertools.islice(line.turns, count)) if line else []

    def awaited(self) -> list[ReadyQueue]:
        """The empty lines that other turns may be waiting behind."""
        with self._lock:
            return [line for line in self._active if line.expecting and not line.turns] if self.waiting else []

    def has_work(self) -> bool:
        """Whether any turn waits for nothing but a slot."""
        return self.waiting > len(self._suspects)

    def oldest(self, line: ReadyQueue) -> float | None:
        with self._lock:
            return line.turns[0].received_at if line.turns else None

    def remove(self, unwanted: Callable[[LocalJob], bool]) -> list[LocalJob]:
        removed: list[LocalJob] = []
        with self._lock:
            for turns in (self._suspects, *(line.turns for line in self._active)):
                for _ in range(len(turns)):
                    local = turns.popleft()
                    (removed if unwanted(local) else turns).append(local)
            self.waiting -= len(removed)
        return removed

    def _head(self) -> ReadyQueue | None:
        active = self._active
        while active and not active[0].turns and not active[0].expecting:
            active.popleft()
        return active[0] if active else None

    def _activate(self, line: ReadyQueue) -> None:
        if line not in self._active:
            self._active.append(line)
            if self.strict:
                self._active = deque(sorted(self._active, key=lambda each: each.rank))
