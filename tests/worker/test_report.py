import time

import pytest

from actorq.broker.memory import MemoryBroker
from actorq.link.link import Link
from actorq.worker.report import Entry, Reporter
from actorq.worker.verdict import Judge
from tests.worker.turns import held


@pytest.mark.anyio
async def test_only_a_turn_with_a_verdict_to_report_stands_in_for_a_copy_that_arrives():
    judge, dropped, done = Judge("worker"), held("dropped"), held("done")
    reporter = Reporter(Link(MemoryBroker(time.time), "test"), judge)
    reporter.held.update(dropped=dropped, done=done)

    reporter.finish(dropped, None)
    reporter.finish(done, judge.done(done, b"", 1.0))

    assert list(reporter.held) == ["done"]


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("count", "guarded", "gathers"), [(1, False, False), (2, False, True), (2, True, False), (8, True, True)]
)
async def test_reports_gather_only_when_jobs_overlap_and_nobody_waits_for_their_gates(count, guarded, gathers):
    reporter, turn = Reporter(Link(MemoryBroker(time.time), "test"), Judge("worker")), held("job")
    turn.guarded = guarded
    assert reporter._is_stream([Entry(turn, b"", True)] * count) is gathers
