"""Verbs, takes, pauses and searches as the dispatcher decides them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actorq.actors.dispatcher.tables import JOBS
from actorq.model.envelope import Envelope
from actorq.model.listings import JobFilter
from actorq.wire.addresses import SCHEDULER, TAGS
from actorq.wire.codec import encode, pack
from actorq.wire.messages import Notice, Turn, Unreadable
from actorq.wire.operations import AdminCommand, AdminResult, Hits, Pause, Search, Take, Took
from tests.support.driver import START
from tests.support.ledger import Ledger, job, lease, verdict


def run_command(ledger, verb, *ids):
    return ledger.ask(AdminCommand, AdminResult, request=verb, verb=verb, ids=list(ids))


def take(ledger, *ids):
    return ledger.ask(Take, Took, request="r", queue="default", turns=[Turn(job(each)) for each in ids], timeout=60)


@pytest.mark.parametrize("verb", ["ack", "delete", "delay", "bury", "kick", "resend"])
def test_a_verb_that_arrives_twice_acts_once_and_is_answered_the_same(verb):
    ledger = Ledger()
    take(ledger, "a")
    if verb == "kick":
        run_command(ledger, "bury", "a")
    assert run_command(ledger, verb, "a") == AdminResult(1)
    row, stats = ledger["a"], ledger.stats()
    ledger.mail.clear()
    assert run_command(ledger, verb, "a") == AdminResult(1)
    assert (ledger["a"], ledger.stats(), ledger.mail) == (row, stats, {})


def test_a_take_that_arrives_twice_leases_one_job():
    ledger = Ledger()
    assert take(ledger, "a", "b") == take(ledger, "a", "b") == Took(job("a"), START + 60, more=True)
    assert (ledger["b"].state, len(ledger.take(SCHEDULER))) == ("ready", 1)


def test_a_taken_job_outlasts_the_workers_lease_and_ignores_a_stale_copy():
    ledger = Ledger()
    take(ledger, "a")
    ledger.step(lease("a"), verdict("a"))
    ledger.advance(59)
    assert (ledger["a"].state, ledger["a"].worker) == ("running", "by hand")


def test_a_pause_or_a_resume_that_arrives_twice_reaches_the_feed_once():
    ledger = Ledger()
    ledger.step(Notice(job("a")))
    for paused in (True, True, False, False):
        assert ledger.ask(Pause, list[str] | None, queue="default", paused=paused) is None
    assert [type(each).__name__ for each in ledger.take(TAGS)] == ["AddEntries", "RemoveEntries"]


@pytest.mark.parametrize("verb", ["ack", "delete", "delay", "bury", "kick", "resend"])
def test_no_verb_touches_a_job_that_a_worker_is_running(verb):
    ledger = Ledger()
    ledger.step(lease("a"))
    assert "To stop it, cancel it" in run_command(ledger, verb, "a").refusal
    assert ledger["a"].state == "running"


@pytest.mark.parametrize("readable", [True, False])
def test_a_kick_replays_a_message_only_once_it_can_be_read(readable):
    ledger, turn = Ledger(), Turn(job("a", "mail"))
    ledger.step(Unreadable("queue mail", "it is from a newer version", pack([encode(turn)]) if readable else b"junk"))
    [buried] = ledger.rows(JOBS)
    answer = run_command(ledger, "kick", buried.id)
    assert ("still unreadable" in answer.refusal) != readable
    assert (ledger.turns("mail"), ledger[buried.id].state) == (([turn], "done") if readable else ([], "buried"))


@settings(max_examples=25)
@given(
    jobs=st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from(["ready", "done", "buried"])), max_size=120),
    wanted=st.builds(JobFilter, state=st.sampled_from([None, "done"]), queue=st.sampled_from([None, "x"])),
    limit=st.integers(2, 30),
    effort=st.integers(1, 100),
)
def test_pages_miss_and_repeat_nothing_while_jobs_arrive(jobs, wanted, limit, effort):
    ledger, messages, expected = Ledger(), [], []
    for number, (queue, state) in enumerate(jobs):
        name = str(number)
        messages += [Notice(job(name, queue)), *([verdict(name, state, queue=queue)] if state != "ready" else [])]
        if wanted.state in (None, state) and wanted.queue in (None, queue):
            expected.insert(0, name)
    ledger.step(*messages)
    found, cursor = [], None
    for page in range(1000):
        hits = ledger.ask(Search, Hits, filter=wanted, limit=limit, effort=effort, cursor=cursor)
        assert len(hits.jobs) <= limit
        found += [each.id for each in hits.jobs]
        if (cursor := hits.cursor) is None:
            break
        ledger.step(verdict(f"new {page}", queue="x"))
    assert found == expected


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("n=7", "ac"),
        ("n=70", "b"),
        ("n=an", ""),
        ("n=an*", "d"),
        ("7", "ac"),
        ("7*", "abce"),
        ("a=b", "f"),
        ("[0-9]", ""),
    ],
)
def test_a_match_is_whole_words_or_a_key_with_its_whole_value_unless_a_star_leaves_it_open(match, expected):
    ledger = Ledger()
    for name, value in zip("abcdef", [7, 70, {"n": 7}, "ann", 7.5, "?a=b"], strict=True):
        ledger.step(Notice(encode(Envelope(name, "work", "default", json.dumps({"n": value}).encode(), START))))
    hits = ledger.ask(Search, Hits, filter=JobFilter(match=match), limit=10, effort=100)
    assert "".join(sorted(each.id for each in hits.jobs)) == expected


@pytest.mark.parametrize("match", ["José", "år=José*", 'år=José "J" C:\\🙂', "🙂"])
def test_a_match_finds_text_however_its_producer_escaped_it(match):
    ledger = Ledger()
    for name, text, escaped in [("a", 'José "J" C:\\🙂', True), ("b", 'José "J" C:\\🙂', False), ("c", "Jose", True)]:
        args = json.dumps({"år": text}, ensure_ascii=escaped).encode()
        ledger.step(Notice(encode(Envelope(name, "work", "default", args, START))))
    hits = ledger.ask(Search, Hits, filter=JobFilter(match=match), limit=10, effort=100)
    assert sorted(each.id for each in hits.jobs) == ["a", "b"]
