"""The operator's commands, against real actors and a real worker."""

import contextlib
import json
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.waiting import wait_until
from tests.support.command import command  # noqa: F401
from tests.support.fleet import ACTORQ, Fleet
from tests.support.queues import await_work_queue

APP = "tests.apps.operated:app"


@pytest.fixture(scope="module")
def running(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.queues |= {"mail", "slow", "unserved", "raw", "shared", "doomed0", "doomed1", "watched"}
        worker = fleet.start("worker", APP, "--queues", "default,mail,slow")
        fleet.actors()
        fleet.await_log(worker, "The worker is running")
        fleet.journal.wait_for("beat")
        yield fleet


@pytest.fixture
def actorq(running, command, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ACTORQ_URL", running.url)
    monkeypatch.setenv("ACTORQ_NAMESPACE", running.namespace)
    return command


@pytest.fixture
def ask(actorq):
    def run(*arguments):
        status, out, error = actorq(*arguments, "--json")
        assert (status, error) == (0, "")
        return json.loads(out)

    return run


def test_a_job_is_put_here_taken_by_another_process_and_acked_here(actorq, ask, running):
    job_id = actorq("put", "raw", f'{{"n":\n{2**80}}}')[1].strip()
    taken = json.loads(running.cli("take", "raw", "--json").stdout)
    assert (taken["id"], taken["body"]) == (job_id, {"n": 2**80})
    status, _, error = actorq("kick", job_id)
    assert (status, error) == (1, f"Job {job_id} is taken, and kick needs one that is buried.\n")
    assert actorq("ack", job_id) == (0, "Acked 1 job.\n", "")
    assert ask("stat")["raw"]["done"] == 1


def test_a_job_goes_through_timeout_delay_bury_kick_and_delete(actorq, ask):
    job_id = ask("put", "raw", "-5")["id"]
    assert actorq("take", "raw", "--timeout", "0.1")[1] == f"{job_id}\n-5\n"
    assert ask("take", "raw", "--wait", "60")["id"] == job_id
    for verb, *options, state in [("delay", "--by", "1h", "delayed"), ("bury", "buried"), ("kick", "ready")]:
        assert list(ask(verb, job_id, *options).values()) == [1]
        assert ask("show", job_id)["state"] == state
    assert ask("delete", job_id) == {"deleted": 1}
    assert actorq("take", "raw", "--wait", "0") == (1, "", "Queue 'raw' had no ready job within 0 s.\n")


def test_takers_that_wait_together_get_each_job_once(running):
    client = running.client
    with ThreadPoolExecutor(4) as threads:
        taken = threads.map(lambda _: client.take("shared", wait=60).body, range(12))
        for number in range(12):
            client.put("shared", number)
        assert sorted(taken) == list(range(12))


@pytest.mark.parametrize(
    ("arguments", "status", "hint"),
    [
        (["ack", "nothing"], 1, "no job 'nothing'"),
        (["ack"], 2, "Which job"),
        (["put", "mail", "{'a': 1}"], 2, "must be JSON"),
        (["put", "a b", "1"], 2, "queue"),
        (["put", "mail", "1", "--id", ""], 2, "cannot be a job id"),
        (["ack", "nothing", ""], 2, "cannot be a job id"),
        (["cancel", "tag", ""], 2, "cannot be a tag"),
        (["take", "a b"], 2, "cannot name a queue"),
        (["health", "--timeout", "0"], 2, "--timeout"),
        (["take", "mial", "--wait", "0"], 1, "Did you mean 'mail'"),
        (["take", "mail", "--timeout", "0"], 2, "--timeout"),
        (["pause", "mial"], 1, "Did you mean 'mail'"),
        (["kickall", "mial"], 1, "Did you mean 'mail'"),
        (["jobs", "--queue", "mial"], 1, "Did you mean 'mail'"),
        (["jobs", "--state", "dead"], 2, "buried"),
        (["jobs", "--limit", "0"], 2, "--limit"),
        (["delete"], 2, "ids or a filter"),
        (["delete", "a", "--state", "ready"], 2, "ids or a filter"),
        (["delete", "a", "--dry-run"], 2, "goes with a filter"),
        (["delete", "--match", ""], 2, "--match is empty"),
        (["cancel", "jobs"], 2, "Give a filter"),
        (["cron", "pause", "baet"], 1, "Did you mean 'beat'"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_changes_nothing(actorq, running, arguments, status, hint):
    def ledger():
        queues = running.client.list_queues()
        return [(each.name, each.paused, each.name != "mail" or each.stats) for each in queues]

    before = ledger()
    got, out, error = actorq(*arguments)
    assert (got, out, error.count("\n"), ledger()) == (status, "", 1, before)
    assert hint in error


def test_failed_jobs_are_found_and_acted_on_by_filter(actorq, ask, running):
    ids = [running.client.enqueue("send", {"user": user}).id for user in (7, 70, 8)]
    running.await_counts("mail", buried=3)
    assert [job["id"] for job in ask("jobs", "--task", "send", "--match", "user=7")] == ids[:1]
    assert "the mail server is down" in actorq("jobs", "--tag", "user:8")[1]
    assert "raise --limit" in actorq("jobs", "--limit", "1")[2]
    assert actorq("delete", "--error", "mail server", "--dry-run")[1] == "Would delete 3 jobs.\n"
    [group] = [each for each in ask("failures") if each["task"] == "send"]
    assert f"{group['cause']}  buried" in actorq("failures")[1]
    assert (group["count"], ask("kick", "--cause", group["cause"], "--dry-run")) == (3, {"would_kick": 3})
    assert ask("delete", "--tag", "user:8") == {"deleted": 1}
    running.journal.open("mended")
    assert ask("kickall", "mail") == {"kicked": 2}
    running.await_counts("mail", buried=0, done=2)
    running.client.enqueue("send", {"user": 9}, delay=3600)
    assert ask("tags", "user:") == {"user:9": 1}
    assert ask("cancel", "jobs", "--state", "delayed", "--queue", "mail") == {"cancelled": 1}


@pytest.mark.parametrize(("answer", "status", "left"), [(b"\n", 1, 1), (b"y\n", 0, 0)])
def test_on_a_terminal_deleting_by_filter_asks_first(running, answer, status, left):
    running.client.put(queue := f"doomed{left}", 1)
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as terminal, open(theirs, "r+b", buffering=0) as tty:  # noqa: PTH123
        terminal.write(answer)
        arguments = [*ACTORQ, "delete", "--queue", queue]
        process = subprocess.Popen(arguments, stdin=tty, stdout=tty, stderr=tty, env=running.environment)
        assert any(b"Delete 1 job?" in line for line in terminal)
        process.wait(60)
    assert (process.returncode, len(running.client.jobs(queue=queue))) == (status, left)


def test_a_paused_queue_starts_nothing_while_its_running_job_and_other_queues_go_on(actorq, ask, running):
    client, journal = running.client, running.journal
    first = client.enqueue("hold", {"latch": "first"})
    journal.wait_for("start", latch="first")
    assert ask("pause", "slow") == ask("pause", "slow") == {"queue": "slow", "paused": True}
    await_work_queue(running, lambda _, consumers: not consumers, "slow")
    second = client.enqueue("hold", {"latch": "first"})
    journal.open("first")
    first.result(60)
    journal.wait_for("beat", len(journal.read("beat")) + 1)
    assert ask("show", second.id)["reason"] == "queue 'slow' is paused"
    assert "slow (paused)" in actorq("stat")[1] and not journal.read("start", id=second.id)
    ask("resume", "slow")
    second.result(60)
    assert len(journal.read("start", latch="first")) == 2


def test_workers_gates_and_batches_show_what_is_going_on(actorq, ask, running):
    client = running.client
    batch = client.batch([client.bind("print_page", {"latch": "paper"})] * 2, id="pages")
    running.await_counts(waiting=1)
    [waiting] = ask("jobs", "--state", "waiting")
    assert "printer" in ask("show", waiting["id"])["reason"]
    assert wait_until(lambda: any(gate["waiting"] for gate in ask("gates")), timeout=60)  # It hears after the ledger.
    assert [(gate["name"], gate["running"], gate["waiting"]) for gate in ask("gates")] == [("printer", 1, 1)]
    assert wait_until(lambda: "print_page" in actorq("workers")[1], timeout=60)
    assert [sorted(worker["queues"]) for worker in ask("workers")] == [["default", "mail", "slow"]]
    assert "printer" in actorq("gates")[1] and "  0%" in actorq("batches")[1]
    running.journal.open("paper")
    assert wait_until(lambda: batch.status_sync().complete, timeout=60)
    assert [(each["id"], each["done"]) for each in ask("batches")] == [("pages", 2)]


def test_a_schedule_is_listed_paused_and_resumed(actorq, ask, running):
    ask("cron", "pause", "beat")
    [listed] = ask("cron", "list")
    assert (listed["name"], listed["expression"], listed["next_at"]) == ("beat", "@every 1s", None)
    assert "paused" in actorq("cron", "list")[1]
    ask("cron", "resume", "beat")
    beats = running.journal.wait_for("beat", len(running.journal.read("beat")) + 2)
    assert len({beat["id"] for beat in beats}) == len(beats)


def test_watch_prints_the_counts_again_as_they_change(running):
    watching = running.start("stat", "--watch", "--json")
    running.await_log(watching, '"default"')
    running.client.put("watched", 1)
    running.await_log(watching, '"watched"')
    running.kill(watching)


def test_health_gives_each_lag_and_fails_if_an_actor_is_away(actorq, ask):
    assert [(each["state"], each["lag_seconds"] > 0) for each in ask("health")] == [("up", True)] * 5
    status, out, error = actorq("health", "--namespace", "nobody-is-here")
    assert (status, out.count("away")) == (1, 5) and "dispatcher, scheduler" in error


def test_the_completion_script_completes_commands_and_options(actorq, tmp_path):
    (tmp_path / "script").write_text(actorq("completion", "bash")[1])
    for words, expected in (("actorq kicka", "kickall"), ("actorq jobs --sta", "--state")):
        ask = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _actorq; echo ${{COMPREPLY[@]}}"
        assert (
            subprocess.check_output(["bash", "-c", f". ./script; {ask}"], cwd=tmp_path, text=True).strip() == expected
        )
