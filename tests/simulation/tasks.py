"""The app that histories run."""

import asyncio

import msgspec

from actorq import App, Breaker, Concurrency, Discard, OrderBy, RateLimit, Release, Retry, Unique, current
from actorq.client.running import running
from tests.simulation.clock import now
from tests.simulation.journal import Plan, Run, Sent
from tests.simulation.network import here

ATTEMPTS, BACKOFF = 3, 0.4
LIMIT, RATE, BURST = 2, 3, 2
WINDOW = 1.5


class SimulatedApp(App):
    def transport(self):
        return here.get().transport


app = SimulatedApp(retry=Retry(ATTEMPTS, backoff=BACKOFF))


@app.on_enqueue
def write_down(job):
    if "plan" not in job.args:  # Durable functions keep records of their own.
        return
    process, parent = here.get(), running.get(None)
    jobs, plan = process.network.journal.jobs, msgspec.convert(job.args["plan"], Plan)
    queue = app.definitions[job.task].options.queue
    parent = parent and jobs[parent.job.id]
    jobs[job.id] = Sent(job.id, job.task, queue, plan, job.args["key"], job.tags, parent, process.name, now())


async def perform(plan: Plan, key: int) -> str:
    job, turn, process = current(), running.get().turn, here.get()
    journal, batch = process.network.journal, turn.inputs and turn.inputs.batch
    is_repeat = process.machine.running.by_slot[running.get().slot].redelivered
    run = Run(job.id, turn.number, job.attempt, process.name, is_repeat, job.permit, batch, job.results, now())
    if process.alive:
        journal.runs.append(run)
    outcome = "interrupted"
    try:
        await asyncio.sleep(plan.seconds)
        if plan.generations:
            child = Plan(f"child {len(journal.jobs)}", plan.seconds / 2, generations=plan.generations - 1)
            await plain.enqueue(child, key)
            journal.confirm(child.name)
        if turn.releases < plan.releases:
            outcome = "released"
            raise Release(after=BACKOFF)
        if job.attempt <= plan.failures:
            outcome = "failed"
            raise OSError("as planned")
        if plan.discards:
            outcome = "discarded"
            raise Discard
        outcome = "done"
        return job.id
    finally:
        run.ended, run.outcome = now(), outcome if process.alive else "killed"


def define(name, **options):
    return app.task(name=name, **options)(perform)


one_of_few = Concurrency("account:{key}", limit=LIMIT)
plain = define("plain")
mail = define("mail", queue="mail")
limited = define("limited", gates=[one_of_few])
rated = define("rated", gates=[RateLimit("api", rate=RATE, burst=BURST), one_of_few])
fragile = define("fragile", gates=[Breaker("psp", failures=2, cooldown=1)])
merged = define("merged", unique=Unique("{key}"))
dropped = define("dropped", unique=Unique("{key}", on_duplicate="drop", window=WINDOW))
replaced = define("replaced", unique=Unique("{key}", on_duplicate="replace"), gates=[one_of_few])
ordered = define("ordered", order_by="line:{key}")
ordered_mail = define("ordered mail", order_by=OrderBy("line:{key}", on_failure="continue"), queue="mail", priority=1)
ordered_and_limited = define("ordered and limited", order_by="line:{key}", fair_by="{key}", gates=[one_of_few])
fair = define("fair", fair_by="{key}")
urgent = define("urgent", priority=10)
patient = define("patient", priority=-10)

PLACED = (ordered, ordered_mail, ordered_and_limited, fair, urgent, patient)
HOLDS_LINE = ("ordered", "ordered and limited")
ORDERED = (*HOLDS_LINE, "ordered mail")
TASKS = (*PLACED, plain, mail, limited, rated, fragile, merged, dropped, replaced)
CONCURRENT = ("ordered and limited", "limited", "rated", "replaced")
UNIQUE = ("merged", "dropped", "replaced")
