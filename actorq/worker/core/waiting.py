"""The jobs that a worker holds and has not started."""

from collections import deque
from collections.abc import Callable

from actorq.worker.core.followers import Followers
from actorq.worker.core.job import AWAITING_PERMIT, LEASING, QUEUED, REPORTING, STARTABLE, LocalJob
from actorq.worker.core.ready import ReadyQueues

# Once one job has waited this long for the dispatcher or the coordinator, all that wait for it give up their slots.
SLOW_ANSWER = {LEASING: 3.0, AWAITING_PERMIT: 1.0}


class WaitingJobs:
    """Each is in a ready queue, is a suspect or a follower, or has left those and is `pending`."""

    def __init__(self, ready: ReadyQueues) -> None:
        self._ready = ready
        # The jobs that are leasing, awaiting a permit or startable; and the startable ones, in order.
        self.pending: dict[LocalJob, None] = {}
        self.startable: deque[LocalJob] = deque()
        # The pending jobs that have given up their slots, since an actor is slow to answer.
        self.slow: set[LocalJob] = set()
        self.followers = Followers()
        # Jobs that may have crashed a worker. They run one at a time, and must not hold up the jobs behind them.
        self.suspects: deque[LocalJob] = deque()
        self._last_suspect: LocalJob | None = None

    @property
    def reserved(self) -> int:
        """How many slots are set aside for jobs that have not started."""
        return len(self.pending) - len(self.slow)

    def find_slow(self, now: float) -> list[LocalJob]:
        """Update `slow`, and give the jobs that are new in it."""
        asking = [each for each in self.pending if each.state in SLOW_ANSWER]
        asking = [each for each in asking if each.state is LEASING or each.permit is None]
        slow_states = {each.state for each in asking if now - each.began > SLOW_ANSWER[each.state]}
        slow = [each for each in asking if each.state in slow_states]
        before, self.slow = self.slow, set(slow)
        return [each for each in slow if each not in before]

    def take_suspect(self) -> LocalJob | None:
        """The next of `suspects`, unless the last is still here."""
        if self._last_suspect is not None and self._last_suspect.state is not REPORTING:
            return None
        self._last_suspect = self.suspects.popleft()
        return self._last_suspect

    def make_startable(self, local: LocalJob, *, first: bool = False) -> None:
        local.state, self.pending[local] = STARTABLE, None
        (self.startable.appendleft if first else self.startable.append)(local)

    def remove(self, unwanted: Callable[[LocalJob], bool]) -> list[LocalJob]:
        """Take these jobs out. The caller must end or forget each."""
        removed = [*filter(unwanted, (*self.pending, *self.suspects)), *self._ready.remove(unwanted)]
        removed += self.followers.remove(unwanted)
        self.slow.difference_update(removed)
        self.startable = deque(local for local in self.startable if not unwanted(local))
        self.suspects = deque(local for local in self.suspects if not unwanted(local))
        return removed

    def heads(self) -> list[LocalJob]:
        """The jobs that are next in line for a slot."""
        return [*self.startable, *(queue.jobs[0] for queue in self._ready.by_name.values() if queue.jobs)]

    def movable_from(self, local: LocalJob) -> str:
        """The ready queue that it came by, if it waits for nothing but a slot or for a blocked event loop."""
        can_move = (local.state is QUEUED and local not in self.suspects) or (local.state is STARTABLE and local.plain)
        return self._ready.source_of(local).name if can_move else ""
