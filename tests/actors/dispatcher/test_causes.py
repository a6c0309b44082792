import contextlib
import sqlite3
from pathlib import Path

import msgspec
import pytest

from actorq.actors.dispatcher.tables import CAUSES, FAILURES, JOBS
from actorq.model.causes import pattern_of
from actorq.model.listings import FailureGroup, JobFilter
from actorq.model.paging import Listing, PageRequest
from actorq.wire.cancels import Cancel
from actorq.wire.listings import RankFailures
from actorq.wire.operations import AdminCommand, AdminResult, Hits, Search
from tests.formats.stores import Actors, opened
from tests.support.driver import START
from tests.support.ledger import Ledger, verdict


def groups(ledger, *, buried=True):
    return list(ledger.ask(RankFailures, Listing[FailureGroup], page=PageRequest(9), buried=buried).items.values())


@pytest.mark.parametrize(
    ("error", "pattern"),
    [
        ("Refused: order 404 of ann@example.com: upstream timeout", "Refused: order … of …: upstream timeout"),
        ("S3Error: no key a7-f3 after 1.25 s", "S3Error: no key … after … s"),
        ("HTTPError: 503 Server Error for url: /orders/12", "HTTPError: 503 Server Error for url: /orders/…"),
        ("Error: Client error '429 Too Many Requests' for 7", "Error: Client error '429 Too Many Requests' for …"),
        ("RuntimeError: upstream returned 502 for 502", "RuntimeError: upstream returned 502 for …"),
        ("OSError: [Errno 111] port 5432", "OSError: [Errno 111] port …"),
        ("RuntimeError: 订单48213已过期", "RuntimeError: 订单…已过期"),
        ("KeyError: 404", "KeyError: …"),
        ("KeyError: 'email'", "KeyError: 'email'"),
    ],
)
def test_a_cause_keeps_what_went_wrong_and_drops_to_whom(error, pattern):
    assert pattern_of(error) == pattern


def test_a_job_is_counted_under_one_cause_from_its_first_failure_until_it_is_kicked():
    ledger = Ledger()
    ledger.step(*(verdict(name, "retry", error=f"Late: {n} s", due_at=START + 9) for n, name in enumerate("ab")))
    ledger.wake_all()
    assert [(each.error, each.count) for each in groups(ledger, buried=False)] == [("Late: … s", 2)]

    ledger.step(verdict("a", "buried", turn=2, attempt=2, error="Gone"), verdict("b", turn=2, attempt=2))
    [gone] = groups(ledger)
    hits = ledger.ask(Search, Hits, filter=JobFilter(cause=gone.cause), limit=9, effort=9)
    assert (groups(ledger, buried=False), gone.count, [job.id for job in hits.jobs]) == ([], 1, ["a"])

    ledger.ask(AdminCommand, AdminResult, request="r", verb="kick", ids=["a"])
    assert (ledger.rows(CAUSES), ledger.rows(FAILURES)) == ([], [])


def test_a_purge_leaves_nothing_of_the_jobs_error_in_its_cause():
    ledger = Ledger()
    ledger.step(verdict("a", "buried", error="No card 1111"), verdict("b", "buried", error="No card 4242"))
    ledger.step(Cancel("asker", "ref", "request", "id", ["b"], purge=True))
    assert [(each.count, each.latest_error) for each in groups(ledger)] == [(1, "No card 1111")]
    assert "4242" not in repr([ledger.rows(table) for table in (CAUSES, FAILURES, JOBS)])


def test_jobs_that_an_earlier_version_buried_get_their_causes(tmp_path):
    for dump in (Path(__file__).parents[2] / "formats/1/sqlite").glob("work.*"):
        with contextlib.closing(sqlite3.connect(tmp_path / f"{dump.stem}.sqlite3")) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    with contextlib.closing(sqlite3.connect(tmp_path / "work.dispatcher.sqlite3")) as database, database:
        old = JOBS.row("old", "echo", "default", "buried", START, b"", 1, 1, error="Late: 7 s")
        values = ["old", "buried", "default", 1, None, START, msgspec.msgpack.encode(old)]
        database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    with opened(tmp_path, "work") as stores:
        dispatcher = Actors(stores).drivers["dispatcher"]
        assert ("Late: … s", 1) in [(each.error, each.count) for each in groups(dispatcher)]
