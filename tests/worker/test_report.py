import asyncio
import time
from types import SimpleNamespace

import pytest

from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.link.link import Link
from actorq.testing.virtual import VirtualLoop
from actorq.wire.codec import unpack
from actorq.worker.io import WorkerIO
from actorq.worker.report import Reporter, ReportItem
from actorq.worker.verdict import Judge
from tests.worker.turns import local


@pytest.mark.anyio
async def test_only_a_turn_with_a_verdict_to_report_stands_in_for_a_copy_that_arrives():
    judge, dropped, done = Judge("worker"), local("dropped"), local("done")
    reporter = Reporter(Link(MemoryBroker(time.time), "test"), judge)
    reporter.local.update(dropped=dropped, done=done)

    reporter.finish(dropped, None)
    reporter.finish(done, judge.done(done, b"", 1.0))

    assert list(reporter.local) == ["done"]


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("count", "guarded", "gathers"), [(1, False, False), (2, False, True), (2, True, False), (8, True, True)]
)
async def test_reports_gather_only_when_jobs_overlap_and_nobody_waits_for_their_gates(count, guarded, gathers):
    reporter, turn = Reporter(Link(MemoryBroker(time.time), "test"), Judge("worker")), local("job")
    turn.guarded = guarded
    assert reporter._is_stream([ReportItem(turn, b"", True)] * count) is gathers


def test_a_jobs_progress_does_not_pile_up_behind_a_report_that_is_not_confirmed(monkeypatch):
    confirms, reported, job = asyncio.Event(), [], local()

    async def publish(connection, queue, body, repeat):
        await confirms.wait()
        reported.extend(lease.progress for lease in unpack(body, "test"))

    async def main(loop):
        reporter = Reporter(Link(MemoryBroker(time.time), "test"), Judge("worker"))
        watchdog, intake = SimpleNamespace(busy=lambda: [job]), SimpleNamespace(consuming=True)
        io = SimpleNamespace(_reporter=reporter, _watchdog=watchdog, _intake=intake)
        reporting = asyncio.create_task(reporter.run())
        for second in range(100):
            if second == 98:
                confirms.set()
            await loop.run_for(1)
            job.stage, job.started_at, job.progress_made = "running", 1.0, (second, 100)
            WorkerIO._lease_what_lingers(io, loop.time())
        await reporter.flush()
        reporting.cancel()

    monkeypatch.setattr(MemoryConnection, "publish", publish)
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        monkeypatch.setattr("actorq.worker.report.time", SimpleNamespace(monotonic=runner.get_loop().time))
        runner.run(main(runner.get_loop()))
    assert reported == [(0, 100), (98, 100), (99, 100)]
