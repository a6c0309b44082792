"""When a permit lets a turn start, and which turns ask ahead."""

import asyncio
import time
from unittest.mock import Mock

import pytest

from actorq import App, RateLimit
from actorq.broker.memory import MemoryBroker
from actorq.link.link import Link
from actorq.model.envelope import Envelope
from actorq.wire.gates import Permit
from actorq.wire.messages import Turn
from actorq.worker import permit_prefetcher
from actorq.worker.attempt import Runner
from actorq.worker.local_job import LocalJob
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.request_batcher import Asked
from actorq.worker.settings import QueuePlan
from actorq.worker.slots import Slots
from actorq.worker.start_checks import MOST_WISHES, StartChecks
from actorq.worker.timing import Timing
from actorq.worker.verdict import Judge


def test_a_slow_answer_does_not_move_the_start_but_makes_the_next_wishes_allow_for_it():
    timing = Timing()
    assert timing.decided_at(Permit(1, decided_at=100.25, delay=0.5), asked_at=100, heard_at=100.5) == 100.25
    assert timing.lag(100.5) == 0.25
    assert timing.lag(110) < 0.001


@pytest.mark.parametrize("decided_at", [40, 160])
def test_a_clock_that_does_not_fit_is_ignored(decided_at):
    assert Timing().decided_at(Permit(1, decided_at, delay=0.5), asked_at=100, heard_at=100.25) == 100.25


@pytest.mark.anyio
@pytest.mark.parametrize(("duration", "expected"), [(0.00001, ["0", "1"]), (0.5, [])])
async def test_only_short_jobs_ask_ahead_and_those_that_do_not_start_are_given_back(monkeypatch, duration, expected):
    monkeypatch.setattr(permit_prefetcher, "UNUSED_PERMIT_TIMEOUT", 0)
    lines, wished, given_back = ReadyQueues(QueuePlan({"default": 1}, strict=False)), [], asyncio.Queue()
    turns = [
        LocalJob(Envelope(str(number), "work", "default", b"{}", 0), Turn(b""), "default", guarded=number != 2)
        for number in range(4)
    ]
    lines.add(lines.by_queue["default"], turns)

    def wish(local):
        wished.append(local.job.id)
        local.wish_ahead = Asked(asyncio.Event(), 0, Permit(1))
        local.wish_ahead.answered.set()

    seer = permit_prefetcher.PermitPrefetcher(lines, wish, given_back.put_nowait)
    for _ in range(200):
        seer.note_duration(duration)
    seer.look()

    assert wished == expected
    async with asyncio.timeout(10):
        assert [(await given_back.get()).job.id for _ in expected] == expected
    assert lines.waiting == 4 - len(expected)


@pytest.mark.anyio
async def test_a_turn_whose_permits_keep_coming_too_late_goes_back_to_the_line_and_frees_its_slot():
    app, gate = App(), RateLimit("psp", rate=20)
    app.task(name="work", gates=[gate])(lambda: None)
    runner = Runner(app, Judge("worker"), None)
    start_checks = StartChecks(Link(MemoryBroker(time.time), "test"), runner.judge, lambda: None, lambda: None)
    local = LocalJob(
        Envelope("job", "work", "default", b"{}", 0), Turn(b""), "default", compiled=runner.compiled_tasks["work"]
    )
    answers = []

    for _ in range(MOST_WISHES + 1):
        local.wish_ahead = Asked(asyncio.Event(), 0, Permit(1))
        local.wish_ahead.answered.set()
        answers.append(await start_checks._pass_gates(local, {gate.rule: gate}))

    assert answers[:-1] == [True] * MOST_WISHES
    assert (answers[-1].outcome, answers[-1].gates) == ("gated", (gate.rule,))


def test_refusals_make_the_turns_behind_them_ask_together():
    lines, wished = ReadyQueues(QueuePlan({"default": 1})), []
    turns = [
        LocalJob(Envelope(str(n), "work", "default", b"{}", 0), Turn(b""), "default", guarded=True) for n in range(600)
    ]
    seer = permit_prefetcher.PermitPrefetcher(lines, wished.append, None)
    slots = Mock(note_duration=seer.note_duration)
    lines.add(lines.by_queue["default"], turns[100:])

    for refused in turns[:100]:
        Slots._end(slots, 0, refused, Judge("worker").other(refused, "gated", 0))
    seer.look()

    assert wished == turns[100:]
