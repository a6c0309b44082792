import contextlib
import random
import re
import sqlite3

import pytest

from actorq.runtime.sqlite import Sqlite
from actorq.runtime.store import Store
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

        assert [database.compact(scrub=False) for _ in range(2)] == [False, True]
        assert len(content(tmp_path)) < 300_000
        assert store.peek(TIMERS, "000").message == bytes(100_000)


@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_of_an_erased_row_is_left_however_often_rows_have_moved(tmp_path, seed):
    chance, database, keys = random.Random(seed), Sqlite(tmp_path / "store"), [f"{each:04}" for each in range(2000)]
    with contextlib.closing(Store(ECHO, database)) as store:
        for _ in range(30):
            with store.transaction():
                for key in chance.sample(keys, 300):
                    text = f"<secret {key}>".encode() * chance.choice([1, 2, 5, 20, 60, 800])
                    store.rows(TIMERS).put(Timer(key, 0, text))
        with store.transaction():
            for key in keys[::2]:
                store.rows(TIMERS).put(Timer(key, 0, b""))

        assert database.compact(scrub=True)
        left = {key.decode() for key in re.findall(rb"<secret (\d+)>", content(tmp_path))}
        assert left and not left & set(keys[::2])
