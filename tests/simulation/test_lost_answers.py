import asyncio

from actorq.runtime.loop import ActorLoop
from actorq.worker.io import ANSWER_TIMEOUT
from tests.simulation.clock import now
from tests.simulation.history import History
from tests.simulation.journal import Plan
from tests.simulation.network import Process
from tests.simulation.tasks import ordered


class AnswersAreLostForAWhile(History):
    is_losing = False

    async def _be_busy(self):
        for name in self.fleet.definitions:
            self.fleet.start_actor(name)
        self.fleet.start_worker()
        await asyncio.sleep(1)
        self.is_losing = True
        await Process(self.network, "producer").start(ordered.enqueue(Plan("call"), 0))
        await asyncio.sleep(1.9 * ANSWER_TIMEOUT)  # Those to the job's claim, and to the ping that follows.
        self.is_losing, self.mended_at = False, now()


def test_a_worker_whose_ping_went_unanswered_asks_again_and_stops_handing_its_jobs_back(monkeypatch):
    history = AnswersAreLostForAWhile(0)

    async def answer(loop, address, encoded, real=ActorLoop._answer):
        if not history.is_losing:
            await real(loop, address, encoded)

    monkeypatch.setattr(ActorLoop, "_answer", answer)
    history.play()

    [run] = history.journal.runs
    assert (history.broken, 0 < run.began - history.mended_at < ANSWER_TIMEOUT) == ([], True)
