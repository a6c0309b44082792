"""Durable functions in the histories, and the two promises about them."""

import asyncio
import contextlib
from dataclasses import dataclass

from actorq import JobFailed, Permanent, current, durable
from tests.simulation.clock import now
from tests.simulation.network import here
from tests.simulation.tasks import app


@dataclass
class StepRun:
    """`token` is its result, and it is `saved` from when the function went on with that."""

    job: str
    name: str
    token: int
    began: float
    saved: float | None = None
    undone: float | None = None
    is_kept: bool = False


def step_runs():
    return here.get().network.journal.step_runs


@app.task
async def unbook(token: int) -> None:
    step_runs()[token].undone = now()
    await asyncio.sleep(0.05)


@durable.step(undo=unbook)
async def book(name: str, seconds: float) -> int:
    runs = step_runs()
    runs.append(run := StepRun(current().id, name, len(runs), now()))
    await asyncio.sleep(seconds)
    return run.token


async def booked(name, seconds):
    run = step_runs()[token := await book(name, seconds)]
    if here.get().alive and run.saved is None:
        run.saved = now()
    return token


@app.task
async def saga(seconds: float, fails: bool, has_child: bool) -> None:
    tokens = [await booked("first", seconds)]
    await durable.sleep(seconds * 3)
    tokens += await asyncio.gather(booked("left", seconds), booked("right", seconds / 2))
    with contextlib.suppress(TimeoutError):
        await durable.wait_for("go", timeout=1.5)
    if has_child:
        with contextlib.suppress(JobFailed):
            await durable.call(saga.bind(seconds, not fails, False))
    tokens.append(await booked("last", seconds))
    if fails:
        raise Permanent("as planned")
    for token in tokens:
        step_runs()[token].is_kept = True


async def run_saga(chance, tags):
    """What a producer does: it starts one, and then signals, cancels or kicks it."""
    options = saga.options(tags=chance.sample(tags, chance.choice((0, 0, 1))))
    job = await options.enqueue(chance.choice((0, 0.1, 0.4)), chance.random() < 0.4, chance.random() < 0.3)
    for _ in range(chance.randint(0, 2)):
        await asyncio.sleep(chance.uniform(0, 3))
        await chance.choice((lambda: job.signal("go"), job.cancel, lambda: app.kick(job.id)))()


def no_saved_step_runs_again(facts):
    latest = {}
    for run in facts.journal.step_runs:
        before = latest.get((run.job, run.name))
        if before and before.saved < run.began and not (before.undone and before.undone < run.began):
            yield f"step {run.name} of {run.job} ran again {run.began - before.saved:.3f} s after it was saved"
        if run.saved is not None:
            latest[run.job, run.name] = run


def every_undo_runs(facts):
    for run in facts.journal.step_runs:
        stands = run.is_kept and facts.rows[run.job].state == "done"
        if run.saved is not None and stands == (run.undone is not None):
            yield f"step {run.name} of {run.job}, which is {facts.rows[run.job].state}, was undone at {run.undone}"
