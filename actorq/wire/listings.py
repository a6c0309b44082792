"""Questions for lists that put first what needs attention."""

from actorq.model.paging import PageRequest
from actorq.wire.messages import Question


class ListPage(Question):
    """Answered with a `Listing`."""

    page: PageRequest


class RankFailures(ListPage, tag=170):
    """For the dispatcher's `FailureGroup`s, of buried or else of retrying jobs, the largest first."""

    buried: bool


class RankGates(ListPage, tag=171):
    """For the coordinator's `GateStatus`es: the longest lines first, then breakers that are not closed."""


class RankTags(ListPage, tag=172):
    """For each tag and its number of live jobs: the most first or, with a `prefix`, in order of name."""

    prefix: str = ""


class RankGroups(ListPage, tag=173):
    """For `BatchStatus`es: those under way, the oldest first, then those with buried members, then the rest.

    It ignores the page's text, since a group is known by its jobs' task, which only the ledger has.
    """


class RankSchedules(ListPage, tag=174):
    """For the scheduler's `ScheduleInfo`s: those whose ticks are skipped, then those that are paused, then the rest."""
