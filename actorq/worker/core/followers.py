"""Ordered jobs that were sent together with the job before them in their line.

One may start only after that job has ended well in this process, and the broker has confirmed the verdict. The
dispatcher then hears of that end before anything that becomes of the follower. In any other case it is handed back.
"""

from collections.abc import Callable

from actorq.wire.messages import Verdict
from actorq.worker.core.job import LocalJob

# A larger result might be too much for the broker, and its job is then buried after all.
LARGEST_RESULT = 4096


class Followers:
    def __init__(self) -> None:
        self.by_leader: dict[LocalJob, LocalJob] = {}
        # Those whose leader has ended well, each with the number of the report that says so.
        self.unconfirmed: dict[LocalJob, int] = {}
        # Those that must be handed back.
        self.stranded: list[LocalJob] = []

    def add(self, follower: LocalJob, leader: LocalJob | None) -> None:
        if leader is None or self.by_leader.setdefault(leader, follower) is not follower:
            self.stranded.append(follower)

    def leader_left(self, leader: LocalJob, verdict: Verdict | None, next_report: int) -> None:
        if (follower := self.by_leader.pop(leader, None)) is None:
            return
        if verdict is not None and verdict.outcome in ("done", "discarded") and len(verdict.result) <= LARGEST_RESULT:
            self.unconfirmed[follower] = next_report
        else:
            self.stranded.append(follower)

    def confirmed(self, report: int) -> list[LocalJob]:
        """Gives the jobs that may start now."""
        free = [follower for follower, needed in self.unconfirmed.items() if needed <= report]
        for follower in free:
            del self.unconfirmed[follower]
        return free

    def remove(self, unwanted: Callable[[LocalJob], bool]) -> list[LocalJob]:
        removed = dict.fromkeys(filter(unwanted, (*self.by_leader.values(), *self.unconfirmed, *self.stranded)))
        if removed:
            self.by_leader = {leader: each for leader, each in self.by_leader.items() if each not in removed}
            self.unconfirmed = {each: report for each, report in self.unconfirmed.items() if each not in removed}
            self.stranded = [each for each in self.stranded if each not in removed]
        return list(removed)
