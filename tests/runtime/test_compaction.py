import contextlib
import dataclasses
import math
import random
import re
import sqlite3

import pytest

from actorq.runtime import sqlite
from actorq.runtime.committer import Committer
from actorq.runtime.compaction import Compactor
from actorq.runtime.sqlite import Sqlite
from actorq.runtime.store import Store
from actorq.wire.messages import TimerFired
from actorq.wire.tables import TIMERS, Timer
from tests.support.echo import ECHO


def content(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("older", [False, True], ids=["new file", "file of 0.1"])
def test_a_file_shrinks_when_its_rows_go(tmp_path, older):
    database = Sqlite(tmp_path / "store")
    if older:
        Store(ECHO, database).close()
        with contextlib.closing(sqlite3.connect(database.path)) as connection:
            connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    with contextlib.closing(Store(ECHO, database)) as store:
        with store.transaction():
            for number in range(200):
                store.rows(TIMERS).put(Timer(f"{number:03}", 0, bytes(100_000)))
        assert len(content(tmp_path)) > 20_000_000
        with store.transaction():
            store.rows(TIMERS).delete_range("000", "999")

        assert [database.shrink() for _ in range(2)] == [False, True]
        assert len(content(tmp_path)) < 300_000
        assert store.peek(TIMERS, "000").message == bytes(100_000)


KEYS = [f"{each:04}" for each in range(2000)]
ERASED, KEPT = KEYS[::2], KEYS[1::2]


def rewrite(store, chance, keys):
    """Change the size of rows, so that SQLite moves them and their neighbours."""
    rows = {key: f"<secret {key}>".encode() * chance.choice([1, 2, 5, 20, 60, 800]) for key in keys}
    with store.transaction():
        for key, text in rows.items():
            store.rows(TIMERS).put(Timer(key, 0, text))
    return rows


def churn_and_erase(store, chance, after_commit=lambda: None):
    rows = {}
    for _ in range(30):
        rows |= rewrite(store, chance, chance.sample(KEYS, 300))
        after_commit()
    with store.transaction():
        for key in ERASED:
            store.rows(TIMERS).put(Timer(key, 0, b""))
        store.request_scrub()
    after_commit()
    return rows | dict.fromkeys(ERASED, b"")


def fragments(folder):
    return {key.decode() for key in re.findall(rb"<secret (\d+)>", content(folder))} & set(ERASED)


def compact(compactor):
    while compactor.due_at < math.inf:
        compactor.run(max(compactor.due_at, 0))


def test_nothing_of_an_erased_row_is_left_in_a_large_file_even_if_its_actor_is_killed(tmp_path):
    with contextlib.closing(Store(ECHO, Sqlite(tmp_path / "store"))) as store:
        with store.transaction():
            for number in range(35):
                store.rows(TIMERS).put(Timer(f"large {number}", 0, b"\r" * 1_000_000))
        churn_and_erase(store, random.Random(1))
    assert fragments(tmp_path)

    with contextlib.closing(Store(ECHO, Sqlite(tmp_path / "store"))) as store:
        compact(Compactor(store.database))  # No mail comes, so there is no commit.
        assert not fragments(tmp_path)
        assert store.peek(TIMERS, "large 0").message == b"\r" * 1_000_000
        assert Sqlite(tmp_path / "store").begin_scrub() is None


@pytest.mark.parametrize("erased", [False, True])
def test_the_commit_that_erases_data_also_requests_the_scrub(tmp_path, erased):
    actor = dataclasses.replace(ECHO, decide=lambda tx, _: setattr(tx, "erased", erased))
    with contextlib.closing(Store(actor, Sqlite(tmp_path / "store"))) as store:
        Committer(actor, store, 0).process([TimerFired("purge")], [], 0)
        assert bool(Sqlite(tmp_path / "store").begin_scrub()) == erased


def test_a_scrub_misses_nothing_and_harms_nothing_while_rows_keep_moving(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "PAGES_PER_SCRUB", 30)
    chance, database = random.Random(2), Sqlite(tmp_path / "store")
    with contextlib.closing(Store(ECHO, database)) as store:
        rows, scrub = churn_and_erase(store, chance), sqlite.SqliteScrub(database.path)
        while not scrub.done:
            rows |= rewrite(store, chance, chance.sample(KEPT, 10))
            scrub.after_commit()
            assert scrub.advance()
        rows |= rewrite(store, chance, chance.sample(KEPT, 300))

        with contextlib.closing(sqlite3.connect(database.path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert {key: store.peek(TIMERS, key).message for key in rows} == rows
        assert not fragments(tmp_path)


def test_a_scrub_goes_back_to_the_pages_that_are_written_behind_it(tmp_path):
    with contextlib.closing(Store(ECHO, database := Sqlite(tmp_path / "store"))) as store:
        for size in (10_000_000, 0):  # Leaves free pages, for the rows to come.
            with store.transaction():
                store.rows(TIMERS).put(Timer("large", 0, bytes(size)))
        scrub = sqlite.SqliteScrub(database.path)
        assert scrub.advance()
        assert not scrub.done

        churn_and_erase(store, random.Random(1), scrub.after_commit)
        while not scrub.done:
            assert scrub.advance()
        assert not fragments(tmp_path)


def test_a_scrub_waits_for_a_backup_that_is_reading(tmp_path):
    with contextlib.closing(Store(ECHO, database := Sqlite(tmp_path / "store"))) as store:
        with contextlib.closing(sqlite3.connect(database.path)) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM timers").fetchall()
            churn_and_erase(store, random.Random(1))
            (compactor := Compactor(database)).after_commit(0, erased=True)
            compactor.run(0)
        compact(compactor)
        assert not fragments(tmp_path)
