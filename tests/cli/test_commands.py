import contextlib
import io
import json
import subprocess
import sys

import pytest

from actorq.cli import main
from actorq.model.status import STATES
from devkit.ports import LOOPBACK, free_port
from devkit.waiting import wait_until
from tests.support.fleet import ACTORQ, Fleet

APP = "tests.apps.errands:app"
NOWHERE = f"amqp://me:hunter2@{LOOPBACK}:{free_port()}/"


@pytest.fixture(scope="module")
def running(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        process = fleet.start("run", APP)
        for line in ("The worker is running", "The dispatcher actor is running"):
            fleet.await_log(process, line)
        fleet.client.enqueue("echo").result(60)
        yield fleet


@pytest.fixture
def actorq(running, monkeypatch, capsys, tmp_path):
    """Run a command in this process, which saves a second of imports, and give its status and output."""
    monkeypatch.setenv("ACTORQ_URL", running.url)
    monkeypatch.setenv("ACTORQ_NAMESPACE", running.namespace)
    monkeypatch.delenv("ACTORQ_STORE", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        (tmp_path / "stdin").write_bytes(stdin)
        monkeypatch.setattr(sys, "argv", ["actorq", *arguments])
        status = 0
        with io.TextIOWrapper((tmp_path / "stdin").open("rb")) as source:
            monkeypatch.setattr(sys, "stdin", source)
            try:
                main()
            except SystemExit as stop:
                status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "status", "hint"),
    [
        (["stta"], 2, "stat"),
        (["stat", "--jsno"], 2, "--json"),
        (["stat", NOWHERE], 2, "***"),
        (["stat", "--url", "http://me:hunter2@host"], 2, "amqp://"),
        (["stat", "--namespace", "a.b"], 2, "cannot name a namespace"),
        (["stat", "--url", NOWHERE], 1, "Cannot reach RabbitMQ"),
        (["enqueue", "echo", "{}", "--url", NOWHERE], 1, "Not enqueued"),
        (["enqueue", "echo", "--wiat"], 2, "--wait"),
        (["enqueue", "echo", "{'a': 1}"], 2, "must be an object"),
        (["enqueue", "echo", json.dumps({"value": "x" * (1 << 20)})], 2, "over the limit"),
        (["enqueue", "echo", "{}", "--delay", "soon"], 2, "--delay"),
        (["enqueue", "echo", "{}", "--delay", ""], 2, "--delay"),
        (["enqueue", "echo", ""], 2, "must be an object"),
        (["enqueue", "echo"], 2, "no JSON lines"),
        (["show", ""], 2, "job id"),
        (["show", "nothing"], 1, "no job 'nothing'"),
        (["actor"], 2, "Which actor"),
        (["actor", "dispacher"], 2, "Did you mean 'dispatcher'"),
        (["actor", "all"], 2, "ACTORQ_STORE"),
        (["worker", "missing:app"], 1, "no such module"),
        (["run", "broken:app"], 1, "broken.py, line 1"),
        (["worker", APP, "--concurrency", "0"], 2, "--concurrency"),
    ],
    ids=lambda value: " ".join(value)[:20] if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_the_right_status(actorq, tmp_path, arguments, status, hint):
    (tmp_path / "broken.py").write_text("raise ValueError('one\\ntwo\\nthree')")
    got, out, error = actorq(*arguments)
    assert (got, out, error.count("\n")) == (status, "", 1)
    assert hint in error and "hunter2" not in error


@pytest.mark.parametrize("command", [["actor", "all"], ["worker", APP], ["run"]], ids=lambda command: command[0])
def test_a_refused_login_stops_a_long_running_command_with_a_short_message(running, command):
    done = running.cli(*command, env={"ACTORQ_URL": "amqp://nobody:hunter2@" + running.url.split("@")[1]})
    assert done.returncode == 1 and "refused the login" in done.stderr
    assert done.stderr.count("\n") <= 2 and "hunter2" not in done.stderr


@pytest.mark.parametrize("command", ["run", "actor", "worker", "enqueue", "stat", "show"])
def test_each_command_has_help(actorq, command):
    status, out, _ = actorq(command, "--help")
    assert status == 0 and f"actorq {command}" in out and "ACTORQ_URL" in out


def test_enqueue_show_and_stat_print_the_documented_json(actorq):
    status, out, error = actorq("enqueue", "echo", json.dumps({"value": 2**80}), "--wait")
    job_id, result = out.split()
    assert (status, result, error) == (0, str(2**80), "")
    shown = json.loads(actorq("show", job_id, "--json")[1])
    expected = {"id": job_id, "task": "echo", "queue": "default", "state": "done", "attempt": 1, "result": 2**80}
    assert expected.items() <= shown.items()
    assert {"reason", "due_at", "worker", "args", "tags", "error", "traceback", "history"} <= shown.keys()
    assert json.loads(actorq("stat", "--json")[1])["default"].keys() == {*STATES, "oldest_ready_seconds"}
    assert "default" in actorq("stat")[1]


@pytest.mark.parametrize("dash", [[], ["-"]])
def test_json_lines_may_have_a_byte_order_mark_crlf_and_blank_lines(actorq, dash):
    lines = '\ufeff{"value": 1}\r\n\r\n  \r\n{"value": "é"}'.encode()
    status, out, _ = actorq("enqueue", "echo", *dash, "--wait", "--json", stdin=lines)
    assert (status, [json.loads(line)["result"] for line in out.splitlines()]) == (0, [1, "é"])


def test_one_bad_line_is_named_and_nothing_is_enqueued(actorq, running):
    status, _, error = actorq("enqueue", "echo", "--queue", "untouched", stdin=b"{}\n\n[1]\n")
    assert status == 2 and error.startswith("Line 3")
    assert "untouched" not in running.client.stats()


def test_a_jobs_text_cannot_steer_the_terminal(actorq):
    message = "[red]\x1b[2J\x9b\u202e\nforged\nlines"
    status, out, error = actorq("enqueue", "fail", json.dumps({"message": message}), "--wait")
    shown, as_json = (actorq("show", out.strip(), *flag)[1] for flag in ([], ["--json"]))
    assert (status, error.count("\n")) == (1, 1)
    assert "[red]" in shown and json.loads(as_json)["args"] == {"message": message}
    assert not set(error + shown + as_json) & set("\x1b\x9b\u202e")


def test_enqueue_of_an_unknown_task_succeeds_and_says_that_the_job_waits(actorq, running, monkeypatch):
    monkeypatch.setattr("actorq.cli.enqueue.CHECK_TIMEOUT", 30)
    status, out, error = actorq("enqueue", "ehco", "{}")
    assert (status, running.client.job(out.strip()).status().state) == (0, "waiting")
    assert "no worker has a task 'ehco'" in error


def test_a_wait_says_what_holds_it_up_and_ends_once_that_is_mended(fleet):
    waiting = fleet.start("enqueue", "echo", '{"value": "at last"}', "--wait")
    fleet.await_log(waiting, "The dispatcher is not running")
    fleet.actors("dispatcher")
    fleet.await_log(waiting, "no worker has a task 'echo'")
    fleet.worker(APP)
    assert wait_until(lambda: '"at last"' in waiting.log.read_text(), timeout=60)


def test_json_is_printed_as_utf_8_in_any_locale(running):
    done = running.cli("enqueue", "echo", '{"value": "é"}', "--wait", "--json", env={"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout)["result"] == "é"


@pytest.mark.parametrize(
    ("arguments", "redirection", "status", "complaints"),
    [
        (["cron", "next", "@daily"], ">/dev/full", 1, 1),
        (["cron", "next", "never"], "2>&-", 2, 0),
        (["worker", APP, "--queues", "idle", "--exit-when-empty"], "<&- >&- 2>&-", 0, 0),
    ],
    ids=["full disk", "no stderr", "no streams"],
)
def test_a_full_or_closed_stream_brings_no_traceback(running, arguments, redirection, status, complaints):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *ACTORQ, *arguments]
    done = subprocess.run(command, cwd=running.folder, env=running.environment, capture_output=True, timeout=90)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (status, b"", complaints)


@pytest.mark.parametrize(("command", "equivalent"), [("retry", "actorq kick ID"), ("revoke", "actorq cancel job ID")])
def test_a_command_of_another_job_system_points_to_ours(actorq, command, equivalent):
    status, _, error = actorq(command, "some-id")
    assert status == 2
    assert equivalent in error
