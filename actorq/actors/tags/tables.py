"""What the tags actor stores. The cancels themselves are the entries of its feed."""

from actorq.model.paging import countdown
from actorq.model.tables import Row, Table


class MemberRow(Row):
    """One tag of one job. It stays while the ledger has the job, since a purge must find ended jobs too."""

    key: str
    # The tag while the job is live, so that a cancel never reads past the ended ones.
    live: str | None
    number: int
    stamp: int


class TagRow(Row):
    tag: str
    live: int

    @property
    def rank(self) -> str:
        return countdown(self.live) + self.tag


class CancelRow(Row):
    """The highest number that a tag is cancelled up to, and the feed entry that says so."""

    tag: str
    number: int
    key: str


class RemovedRow(Row):
    """A key of the feed that must not come back."""

    key: str


MEMBERS = Table("members", MemberRow, indexes=(("live", "key"),))
TAGS = Table("tags", TagRow, indexes=(("rank",),))
CANCELS = Table("cancels", CancelRow)
REMOVED = Table("lifted", RemovedRow)

TABLES = (MEMBERS, TAGS, CANCELS, REMOVED)
