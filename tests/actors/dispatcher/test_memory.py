"""The limits are scaled down, so that 200 jobs of 10 KB stand for a backlog of gigabytes."""

import tracemalloc

import pytest
from msgspec.structs import replace

from actorq.actors.dispatcher.tables import JOBS
from actorq.model import budget
from actorq.model.envelope import Envelope
from actorq.model.listings import JobFilter
from actorq.runtime import committer, row_cache
from actorq.wire import transaction
from actorq.wire.addresses import SCHEDULER, work_queue
from actorq.wire.codec import encode
from actorq.wire.messages import Gone, Submit, Wake
from actorq.wire.operations import AdminCommand, Hits, ListWorkers, Search
from actorq.wire.tables import OUTGOING
from tests.support.cancelling import Pair
from tests.support.driver import START
from tests.support.ledger import announce, lease, verdict

IDS = [f"{number:03}" for number in range(200)]
SIZE = 10_000
PAGE, TRANSACTION = 4 * SIZE, 16 * SIZE


@pytest.fixture
def ledger(monkeypatch):
    limits = {"PAGE_BYTES": PAGE, "TRANSACTION_BYTES": TRANSACTION, "CACHE_BYTES": TRANSACTION}
    for module in (budget, committer, row_cache, transaction):
        for name, value in (limits | {"CHUNK_BYTES": SIZE, "OUTGOING_ROW_BYTES": SIZE}).items():
            if hasattr(module, name):
                monkeypatch.setattr(module, name, value)
    return Pair(seconds=60)


@pytest.fixture
def spent(monkeypatch):
    """The budget of each transaction."""
    budgets = []
    monkeypatch.setattr(committer, "Budget", lambda *limit: budgets.append(budget.Budget(*limit)) or budgets[-1])
    return budgets


def fill(ledger, queue="default", **fields):
    args = b'{"text":"%s"}' % (b"x" * SIZE)
    ledger.tell(*(Submit(encode(Envelope(each, "work", queue, args, START, tags=("t",), **fields))) for each in IDS))


def fall_due(ledger):
    fill(ledger, due_at=START + 60)
    ledger.step(*(Wake(each, 1) for each in IDS))
    return len(ledger.turns())


def overdue(ledger):
    fill(ledger, due_at=START + 60)
    ledger.take(SCHEDULER)
    ledger.advance(66)
    return len(ledger.take(SCHEDULER))


def released(ledger):
    fill(ledger, queue="", by_name=True)
    ledger.step(announce("w1", work="default"))
    ledger.advance(0)
    return len(ledger.turns())


def pruned(ledger):
    fill(ledger)
    ledger.tell(*map(verdict, IDS))
    ledger.advance(120)
    return len(IDS) - len(ledger.rows(JOBS))


def cancelled(ledger):
    fill(ledger)
    return ledger.cancel("queue", "default")


def purged(ledger):
    fill(ledger)
    return ledger.cancel("tag", "t", purge=True)


def listed(ledger):
    fill(ledger)
    ledger.tell(*map(verdict, IDS[::3]))
    found, cursor = [], None
    while not found or cursor:
        hits = ledger.ask(Search, Hits, filter=JobFilter(), limit=500, effort=2048, cursor=cursor)
        found, cursor = found + hits.jobs, hits.cursor
    assert sorted(job.id for job in found) == IDS
    return len(found)


@pytest.mark.parametrize("work", [fall_due, overdue, released, pruned, cancelled, purged, listed])
def test_work_on_many_large_jobs_is_all_done_in_transactions_of_bounded_size(ledger, spent, work):
    assert work(ledger) == len(IDS)
    assert 0 < max(each.spent for each in spent) <= TRANSACTION


@pytest.mark.parametrize(
    ("outcome", "message", "sent"),
    [
        ("buried", AdminCommand("me", "ref", "request", "kick", IDS), len(IDS)),
        (None, Gone("w1", crashed=True), len(IDS)),
        (None, ListWorkers("me", "ref"), 0),
        (None, Search("me", "ref", JobFilter(), 500, 500, ids=IDS), 0),
    ],
    ids=["kick", "lost worker", "workers", "summaries"],
)
def test_one_message_about_many_large_jobs_never_has_them_all_in_memory(ledger, outcome, message, sent):
    fill(ledger)
    ledger.turns()
    ledger.tell(*(verdict(each, outcome) if outcome else lease(each) for each in IDS))
    ledger.step()

    tracemalloc.start()
    try:
        ledger.committer.process([message], [], ledger.now)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < len(IDS) * SIZE / 2
    assert all(sum(map(len, row.messages)) < 3 * SIZE for row in ledger.rows(OUTGOING))
    ledger.step()
    assert len(ledger.turns()) == sent


def test_mail_in_flight_is_limited_by_its_bytes():
    ledger = Pair()
    job = Envelope("", "work", "default", b'"%s"' % (b"x" * 2**20), START)
    ledger.committer.process([Submit(encode(replace(job, id=each))) for each in IDS[:8]], [], START)

    taken = ledger.committer.take_outgoing(64, {})
    assert len(taken) == 4
    assert ledger.committer.take_outgoing(64, {work_queue("default"): sum(row.weight for row in taken)}) == []
    assert len(ledger.committer.take_outgoing(64, {})) == 4
