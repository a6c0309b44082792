"""The slots: which attempts are running, and when each is interrupted or given up on."""

from collections import deque
from collections.abc import Callable

from actorq.model.outcomes import Interruption
from actorq.worker.core.effects import AbandonSlot, Effect, InterruptSlot
from actorq.worker.core.job import RUNNING, STOPPING, Interrupt, LocalJob

# Slots beyond the concurrency: for jobs that wait for other jobs, and for threads that were left behind.
SPARE_SLOTS = 1024
MOST_LENT = 960
# A child process takes this many times the memory of a thread, at least.
CHILD_WEIGHT = 15
# A shield ends with the clean-up time. The interruption that it held back has this long to take effect.
FORCE_DELAY = 0.2


class RunningJobs:
    """A slot is a number that names one attempt. `free` says how many more attempts may start."""

    def __init__(self, concurrency: int) -> None:
        self.free = concurrency
        self.by_slot: dict[int, LocalJob] = {}
        self.unused = list(reversed(range(concurrency + SPARE_SLOTS)))
        # Slots whose code would not stop. If that is an exclusive job's, it must not run again until the slot ends.
        self.abandoned: dict[int, LocalJob | None] = {}
        # Attempts that timed out and were abandoned. Each needs another slot, for its retry policy and callbacks.
        self.overran: deque[LocalJob] = deque()
        self._lent: dict[int, int] = {}
        self._killed: set[int] = set()

    @property
    def waiting(self) -> int:
        """How many attempts have lent their slots."""
        return len(self._lent)

    def remove(self, slot: int) -> LocalJob:
        if self._lent:
            self.lend(slot, lent=False)
        if self._killed:
            self._killed.discard(slot)
        self.free += 1
        return self.by_slot.pop(slot)

    def lend(self, slot: int, *, lent: bool) -> bool:
        """Let another job start while this one waits for a result. Returns False if too many do already."""
        if not lent:
            self.free -= self._lent.pop(slot, None) is not None
        elif slot in self.by_slot and slot not in self._lent:
            weight = CHILD_WEIGHT if self.by_slot[slot].place == "child" else 1
            if sum(self._lent.values()) + weight > MOST_LENT:
                return False
            self._lent[slot] = weight
            self.free += 1
        return True

    def interrupt(
        self, effects: list[Effect], why: Interruption, now: float, which: Callable[[LocalJob], object]
    ) -> None:
        for slot, local in self.by_slot.items():
            if local.state is RUNNING and which(local):
                local.state, local.interrupt = STOPPING, Interrupt(why, now, _cleanup(local, why))
                effects.append(InterruptSlot(slot, why, local.interrupt.cleanup))

    def force(self, effects: list[Effect], now: float, *, exclusive_at_once: bool) -> list[LocalJob]:
        """Deal with attempts that are out of clean-up time. Gives those that are left behind, still running."""
        left_behind = []
        for slot, local in list(self.by_slot.items()):
            if local.interrupt is None or slot in self._killed:
                continue
            is_late = now > local.interrupt.at + local.interrupt.cleanup + FORCE_DELAY
            if is_late or (exclusive_at_once and local.exclusive):
                effects.append(AbandonSlot(slot))
                if local.place == "child":
                    self._killed.add(slot)
                else:
                    self.remove(slot)
                    self.abandoned[slot] = local if local.exclusive and local.verdict is None else None
                    left_behind.append(local)
        return left_behind


def _cleanup(local: LocalJob, why: Interruption) -> float:
    """A step is undone only if it was saved. After a stop it runs again, but a cancel or a timeout may end the job."""
    if local.task is None:
        return 0.0
    has_steps_to_end = why != "shutdown" and local.is_durable and local.verdict is None
    return local.task.durable_cleanup if has_steps_to_end else local.task.cleanup
