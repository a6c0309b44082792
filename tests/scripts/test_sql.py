import contextlib
import sys

import pytest
import sqlalchemy

from actorq import Permanent
from actorq.model.errors import ActorqError, MissingExtra
from actorq.scripts import ScriptFailed, Scripts, SqlEngine, TableSource
from actorq.scripts.database import open_database
from actorq.scripts.pieces import split_pieces
from devkit.ports import LOOPBACK, free_port
from devkit.waiting import wait_until
from tests.support.processes import cancel_once


@pytest.fixture(params=["sqlite", "postgres"])
def dsn(request, tmp_path):
    url = f"sqlite:///{tmp_path}/db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    query(url, "CREATE TABLE t (x TEXT)")
    return url


def query(dsn, sql):
    with open_database(dsn).begin() as connection:
        result = connection.exec_driver_sql(sql)
        return result.scalars().all() if result.returns_rows else None


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("a; b\n--job\n\n--job\n-- nothing\n--job\nc; --job\nd", [2, 1, 1]),
        ("a '\n--job\n;' \"--job ;\" /* --job ; */ -- --job ;\n--jobs\n--job-x", [1]),
        ("a $f$ ; $$\n--job\n $f$; b E'\\'; --job '; c 'it''s;'", [3]),
        ("CREATE TRIGGER t BEGIN a; SELECT CASE WHEN b THEN c END; END; BEGIN; d (e; f); END", [4]),
        ("CREATE TRIGGER t BEGIN SELECT NEW.end; SELECT 1; END; CREATE TRIGGER u BEGIN SELECT NEW.begin; END; a", [3]),
        ("/* logs/*.csv */ a; b /* c */", [2]),
    ],
)
def test_sql_is_cut_only_outside_strings_comments_and_routines(body, counts):
    assert [len(piece) for piece in split_pieces(body)] == counts


def test_pieces_hold_several_statements_and_parameters_are_bound(run, dsn):
    body = """INSERT INTO t VALUES ('100% :a ?'); INSERT INTO t VALUES (:name || '%');
--job
INSERT INTO t VALUES (:order), (:n);"""
    given = {"name": "'); DROP TABLE t; --", "order": {"a": 1}, "n": 2**53 + 1, "dsn": "sqlite://"}
    assert run("a.sql", body, SqlEngine(dsn), **given) == {"pieces": 2, "rows": 4}
    assert query(dsn, "SELECT x FROM t") == ["100% :a ?", f"{given['name']}%", '{"a":1}', str(2**53 + 1)]


@pytest.mark.parametrize(("transaction", "left"), [(False, ["a"]), (True, [])])
def test_the_first_error_names_its_piece_and_a_transaction_undoes_all(run, dsn, transaction, left):
    body = "CREATE TABLE u (y INT); INSERT INTO t VALUES ('a')\n--job\nSELECT nope\n--job\nINSERT INTO t VALUES ('b')"
    with pytest.raises(ScriptFailed, match=r"could not run piece 2: .*nope"):
        run("a.sql", f"-- config\n-- transaction: {transaction}\n{body}", SqlEngine(dsn))
    assert query(dsn, "SELECT x FROM t") == left
    assert sqlalchemy.inspect(open_database(dsn)).has_table("u") != transaction


def test_a_transaction_commits_and_without_one_a_statement_that_allows_none_runs(run, dsn):
    run("a.sql", "-- config\n-- transaction: true\nINSERT INTO t VALUES ('a')", SqlEngine(dsn))
    run("a.sql", "VACUUM", SqlEngine(dsn))
    assert query(dsn, "SELECT x FROM t") == ["a"]


@pytest.mark.parametrize("last", ["", "ROLLBACK"])
def test_a_scripts_own_transaction_spans_pieces_and_may_not_be_left_open(run, dsn, last):
    body = f"BEGIN\n--job\nINSERT INTO t VALUES ('a'); INSERT INTO t VALUES ('b')\n--job\n{last}"
    with contextlib.nullcontext() if last else pytest.raises(Permanent, match="left a transaction open"):
        run("a.sql", body, SqlEngine(dsn))
    assert query(dsn, "SELECT x FROM t") == []


def test_a_missing_parameter_fails_for_good_before_anything_runs(run, dsn):
    with pytest.raises(Permanent, match="needs the parameter 'b'"):
        run("a.sql", "INSERT INTO t VALUES ('a'); SELECT :b", SqlEngine(dsn))
    assert query(dsn, "SELECT x FROM t") == []


def test_a_cancel_stops_the_statement(load, dsn):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    client = open_database(dsn)
    events = []
    sqlalchemy.event.listen(client, "before_cursor_execute", lambda *given: events.append(given[2]))
    sqlalchemy.event.listen(client, "close", lambda *_: events.append("closed"))
    script = load("a.sql", f"-- config\n-- transaction: true\nDROP TABLE t;{endless}", SqlEngine(client=client))
    assert cancel_once(lambda: wait_until(lambda: endless in "".join(events), timeout=30), script.run())
    assert wait_until(lambda: "closed" in events, timeout=30)
    assert query(dsn, "SELECT x FROM t") == []


def test_postgres_has_casts_blocks_exact_integers_and_atomic_pieces(run, postgres_url):
    body = """CREATE TABLE t (x NUMERIC); DO $$ BEGIN INSERT INTO t VALUES (1); END $$;
INSERT INTO t VALUES (:n::numeric)
--job
DELETE FROM t; SELECT 1/0"""
    with pytest.raises(ScriptFailed, match="piece 2: division by zero"):
        run("a.sql", body, SqlEngine(postgres_url), n=2**70)
    assert query(postgres_url, "SELECT x FROM t") == [1, 2**70]


def test_postgres_has_nested_comments_and_values_that_python_lacks(run, postgres_url):
    body = "/* Off: /* why */ SELECT 1/0; it's :off */ VALUES ('infinity'::date), ('0044-03-15 BC'); SHOW port /**/"
    assert run("a.sql", body, SqlEngine(postgres_url)) == {"pieces": 1, "rows": 3}


def test_a_copy_to_the_client_fails_with_its_cause(run, postgres_url, caplog):
    with pytest.raises(ScriptFailed, match="piece 1: COPY cannot be used"):
        run("a.sql", "COPY (SELECT 1) TO STDOUT", SqlEngine(postgres_url))
    assert not caplog.records


def test_a_dsn_may_end_in_a_line_break_but_not_name_an_async_driver(run, postgres_url):
    assert run("a.sql", "SELECT 1", SqlEngine(f"{postgres_url}\n"))["rows"] == 1
    with pytest.raises(ActorqError, match="Start the DSN with sqlite://"):
        run("a.sql", "SELECT 1", SqlEngine("sqlite+aiosqlite://"))


def test_sqlite_refuses_an_integer_that_it_cannot_hold(run):
    with pytest.raises(Permanent, match="too large"):
        run("a.sql", "SELECT :n", SqlEngine("sqlite://"), n=2**63)


def test_go_jobs_drivers_and_dsns_connect(run, tmp_path, postgres_node):
    for driver, dsn in [
        ("postgres", postgres_node.url.replace("postgresql:", "postgres:") + "?sslmode=disable"),
        ("pgx", f"host={LOOPBACK} port={postgres_node.port} user=postgres"),
        ("sqlite3", f"file:{tmp_path}/a.db?cache=shared"),
        ("sqlite", f"{tmp_path}/a.db"),
    ]:
        assert run("a.sql", f"-- config\n-- metadata:\n--  driver: {driver}\n--  dsn: {dsn}\nSELECT 1")["rows"] == 1
    assert {file.name for file in tmp_path.iterdir()} == {"a.db", "a.sql"}


def test_a_client_beats_the_header_which_beats_the_engine(run, tmp_path, monkeypatch):
    client, header, engine = (f"sqlite:///{tmp_path}/{name}" for name in ("client", "header", "engine"))
    with pytest.raises(ScriptFailed, match="has no database"):
        run("a.sql", "SELECT 1")
    monkeypatch.setenv("ACTORQ_SCRIPTS_DSN", engine)
    with_dsn = f"-- config\n-- metadata:\n--  dsn: {header}\n"
    run("a.sql", f"{with_dsn}CREATE TABLE a (x)", SqlEngine(client=open_database(client)))
    run("a.sql", f"{with_dsn}CREATE TABLE b (x)")
    run("a.sql", "CREATE TABLE c (x)")
    assert [query(dsn, "SELECT name FROM sqlite_master") for dsn in (client, header, engine)] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    "dsn", ["postgres://me:hunter2@{}/db", "postgres://me:a@hunter2@{}/db", "nodb://me:hunter2@{}", "hunter2 {}"]
)
def test_no_error_has_the_password(run, dsn):
    with pytest.raises(ActorqError, match=r"could not connect|malformed|knows no database") as caught:
        run("a.sql", "SELECT 1", SqlEngine(dsn.format(f"{LOOPBACK}:{free_port()}")))
    assert "hunter2" not in str(caught.value)
    assert caught.value.__suppress_context__ and caught.value.__cause__ is None


def test_a_missing_driver_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(MissingExtra, match=r"psycopg.*Install actorq\[scripts\]"):
        run("a.sql", "SELECT 1", SqlEngine(f"postgres://{LOOPBACK}:{free_port()}/db"))


@pytest.mark.parametrize("kind", ["TEXT", "BYTEA"])
def test_a_table_is_a_source(dsn, kind):
    query(dsn, f"CREATE TABLE jobs (path TEXT, content {kind})")
    query(dsn, "INSERT INTO jobs VALUES ('a/b.sh', 'date'), ('a/b.sh', 'date'), ('empty.sh', NULL)")
    scripts = Scripts(TableSource(dsn, "main.jobs" if dsn.startswith("sqlite") else "public.jobs"))
    assert {name: script.body for name, script in scripts.loaded.items()} == {"a/b.sh": "date"}
    assert [problem.path for problem in scripts.problems] == ["a/b.sh", "empty.sh"]


def test_a_bad_table_is_refused():
    with pytest.raises(ActorqError, match="cannot name a table"):
        TableSource("sqlite://", "t; DROP TABLE t")
    with pytest.raises(ActorqError, match="no such table"):
        Scripts(TableSource("sqlite://"))
