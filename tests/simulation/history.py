"""One history: some seconds of work and faults, then calm until all has ended, then the time for all to be pruned."""

import asyncio
import contextlib
import itertools
import logging
import random
import traceback

from actorq import graph
from actorq.actors.dispatcher.tables import JOBS, LINES
from actorq.model.errors import ActorqError
from actorq.model.status import ENDED
from actorq.testing.store import MemoryStore
from tests.simulation import promises
from tests.simulation.clock import Loop, now, virtual
from tests.simulation.fleet import LEASE, Fleet
from tests.simulation.journal import Journal, Order, Plan
from tests.simulation.network import LATEST_COPY, Network, Process, here, owned_task
from tests.simulation.sagas import run_saga
from tests.simulation.tasks import ATTEMPTS, TASKS, app, fair, ordered, patient, plain, urgent

BUSY_SECONDS = 4.0
SETTLING_SECONDS = 120
FAR = 3600.0
UNTIL_FORGOTTEN = 4 * 24 * 3600.0
TAGS = ("a", "b")
MOMENTS = ("before ack", "after ack", "before publish", "before confirm")


class History:
    def __init__(self, seed, new_store=MemoryStore):
        self.seed = seed
        self.chance = chance = random.Random(seed)
        self.journal = Journal()
        self.network = Network(chance, self.journal)
        self.fleet = Fleet(self.network, new_store)
        self.broken, self.lines = [], []
        # Few kinds in each history, so that jobs meet at their gates and keys.
        self._tasks = chance.sample(TASKS, chance.randint(1, 4))
        self._names = (f"call {number}" for number in itertools.count())

    def play(self):
        with contextlib.closing(Loop()) as loop, virtual(loop, self.chance), self._watching_the_log():
            loop.set_task_factory(owned_task)
            loop.set_exception_handler(self._note_crash)
            loop.run_until_complete(self._play())
        for store in self.fleet.stores.values():
            store.close()
        return self

    def report(self):
        replay = f"python -m tests.simulation --seed {self.seed} --histories 1 --verbose"
        return "\n  ".join([f"Seed {self.seed} breaks a promise. Replay it with: {replay}", *self.broken[:8]])

    async def _play(self):
        try:
            await self._be_busy()
            await self._settle()
            self.broken += promises.after_settling(self.journal, self.fleet)
            if not self.broken:
                await self._let_all_be_forgotten()
                self.broken += promises.after_retention(self.fleet)
        except Exception:
            self.broken.append(traceback.format_exc())
        finally:
            self.lines = self.journal.lines()
            for process in reversed(self.network.processes):
                process.kill()
            while any(process.tasks for process in self.network.processes):
                await asyncio.sleep(0.01)

    async def _be_busy(self):
        chance, fleet = self.chance, self.fleet
        for name in fleet.definitions:
            fleet.start_actor(name)
        for _ in range(chance.randint(1, 2)):
            fleet.start_worker()
        self._producers = [Process(self.network, f"producer {number}") for number in (1, 2)]
        self.network.echoes = chance.choice((0, 0, 0.05, 0.2))
        work = chance.choices((self._enqueue, self._batch, self._graph), (8, 1, 1), k=chance.randint(4, 14))
        work += chance.choices((self._cancel, self._run_command, self._pause), (5, 5, 1), k=chance.randint(0, 5))
        work += [lambda: run_saga(chance, TAGS)] * chance.choice((0, 0, 1, 3))
        faults = chance.choices((self._crash_actor, self._lose_worker, self._cut), (3, 2, 2), k=chance.randint(0, 5))
        if (luck := chance.random()) < 0.08:  # Shares can be judged only while nothing else holds jobs up.
            work, faults = [self._flood, self._enqueue], []
        elif luck < 0.3:
            work += [self._flood] if luck < 0.12 else [self._busy_line] * 2
        await asyncio.gather(
            *(chance.choice(self._producers).start(self._sometime(action)) for action in work),
            *map(self._sometime, faults),
        )
        self.network.echoes = 0
        await asyncio.sleep(LATEST_COPY)

    async def _sometime(self, action):
        await asyncio.sleep(self.chance.uniform(0, BUSY_SECONDS))
        with contextlib.suppress(ActorqError):
            await action()

    async def _settle(self):
        calm = 0
        for _ in range(SETTLING_SECONDS):
            await asyncio.sleep(1)
            await self._unblock_lines()
            live = [row for row in self.fleet.rows("dispatcher", JOBS) if row.state not in ENDED]
            busy = any(row.due_at < now() + FAR / 2 for row in live) or promises.parcels_left(self.network.broker)
            calm = 0 if busy or any(run.ended > now() for run in self.journal.runs) else calm + 1
            if calm > 1:
                await self.fleet.stop_workers()
                if not live:
                    break
                await asyncio.sleep(min(row.due_at for row in live) - now() - 1)
                self.fleet.start_worker()
        await asyncio.sleep(0.5)

    async def _unblock_lines(self):
        for line in self.fleet.rows("dispatcher", LINES):
            if line.blocked and line.length > 1:
                await self._producers[0].start(self._order("delete", line.head, app.delete(line.head)))

    async def _let_all_be_forgotten(self):
        if buried := [row.id for row in self.fleet.rows("dispatcher", JOBS) if row.state == "buried"]:
            await self._producers[0].start(app.delete(*buried))
        await asyncio.sleep(UNTIL_FORGOTTEN)

    # What producers do

    def _call(self, name, delays=(0, 0, 0, 0.3, 2.5), task=None):
        chance = self.chance
        tags = chance.sample(TAGS, chance.choice((0, 0, 1, 1, 2)))
        plan = Plan(
            name,
            seconds=chance.choice((0, 0.05, 0.4, 0.4, 1.5)),
            failures=chance.choice((0, 0, 0, 0, 1, ATTEMPTS)),
            releases=int(chance.random() < 0.1),
            discards=chance.random() < 0.05,
            generations=chance.choice((0, 0, 0, 1, 2)) if tags else 0,
            delay=chance.choice(delays),
        )
        task = task or chance.choice(self._tasks)
        return task.options(tags=tags or None, delay=plan.delay or None).bind(plan, chance.choice((0, 0, 1)))

    async def _enqueue(self):
        name, luck = next(self._names), self.chance.random()
        if luck < 0.02:
            await self._call(name, (FAR,), plain).enqueue()
        elif luck < 0.2:
            await app.enqueue_many([self._call(name) for _ in range(3)])
        else:
            await self._call(name).enqueue()
        self.journal.confirm(name)

    async def _busy_line(self):
        """Jobs so short that several of one line go to a worker together."""
        name, chance = next(self._names), self.chance
        plans = [Plan(name, failures=chance.choice((0,) * 12 + (1, ATTEMPTS))) for _ in range(14)]
        await app.enqueue_many(ordered.options(tags=chance.sample(TAGS, 1)).bind(plan, 2) for plan in plans)
        self.journal.confirm(name)

    async def _flood(self):
        flood, name = next(self._names), next(self._names)
        many, one = self.chance.choice([(fair, fair), (fair, fair), (fair, urgent), (plain, urgent), (patient, plain)])
        await app.enqueue_many(many.bind(Plan(flood, seconds=0.3), 0) for _ in range(36))
        self.journal.confirm(flood)
        await one.enqueue(Plan(name), 1)
        self.journal.confirm(name)
        self.journal.after_flood[name] = flood

    async def _batch(self):
        name, size = next(self._names), self.chance.randint(0, 4)
        self.journal.batches[name] = size
        progress = plain.bind(Plan(name), 0) if self.chance.random() < 0.3 else None
        members = [self._call(name) for _ in range(size)]
        await app.batch(members, on_complete=self._call(name, (0,), plain), on_progress=progress, id=name)
        self.journal.confirm(name)

    async def _graph(self):
        name, chance = next(self._names), self.chance
        steps = [str(number) for number in range(chance.randint(2, 4))]
        after = {step: chance.sample(steps[:at], min(at, chance.randint(1, 2))) for at, step in enumerate(steps)}
        ids = (await graph({step: self._call(name) for step in steps}, after=after).enqueue(id=name)).steps
        self.journal.needs |= {ids[step].id: {each: ids[each].id for each in after[step]} for step in steps}
        self.journal.confirm(name)

    async def _cancel(self):
        chance, wait = self.chance, self.chance.random() < 0.4
        verb = chance.choice(("cancel_tag", "cancel_tag", "purge_tag", "cancel_queue", "cancel", "cancel"))
        if verb != "cancel":
            subject = chance.choice(app.queues if verb == "cancel_queue" else TAGS)
            await self._order(verb, subject, getattr(app, verb)(subject, wait=wait), wait)
        elif job_id := self._some_job():
            await self._order(verb, job_id, app.job(job_id).cancel(wait=wait), wait)

    async def _run_command(self):
        if job_id := self._some_job():
            for verb in self.chance.choice((["delete"], ["delay"], ["bury"], ["kick"], ["bury", "kick"])):
                await self._order(verb, job_id, getattr(app, verb)(job_id))
                await asyncio.sleep(self.chance.choice((0, 0.5)))

    async def _pause(self):
        queue = self.chance.choice(app.queues)
        with contextlib.suppress(ActorqError):
            await self._order("pause", queue, app.pause(queue))
        await asyncio.sleep(self.chance.uniform(0, 2))
        while True:
            with contextlib.suppress(ActorqError):
                return await self._order("resume", queue, app.resume(queue))
            await asyncio.sleep(1)

    def _some_job(self):
        ids = [job.id for job in self.journal.jobs.values() if job.confirmed_at <= now()]
        return self.chance.choice(ids[-5:]) if ids else None

    async def _order(self, verb, subject, doing, wait=False):
        self.journal.orders.append(order := Order(verb, subject, here.get().name, now(), wait))
        await doing
        order.returned = now()

    # What goes wrong

    async def _crash_actor(self):
        name = self.chance.choice(["dispatcher", *self.fleet.definitions])
        process = self.fleet.actors[name]
        if process.alive and not process.fatal_moment:
            await self._crash(process)
            self.journal.outage(name, now() + (pause := self.chance.choice((0.05, 0.5, 2, 4))))
            await asyncio.sleep(pause)
            self.fleet.start_actor(name)

    async def _lose_worker(self):
        workers, how = self.fleet.workers, self.chance.choice(("worker stopped", "worker killed", "machine lost"))
        if workers:
            self.journal.faults[how] += 1
            worker = workers.pop(self.chance.randrange(len(workers)))
            if how == "worker stopped":
                await worker.stop(grace=self.chance.choice((0, 1)))
            else:
                worker.takes_supervisor_along = how == "machine lost"
                await self._crash(worker.process)
            self.fleet.start_worker()

    async def _crash(self, process):
        process.fatal_moment = self.chance.choice(MOMENTS)
        for _ in range(10):
            await asyncio.sleep(0.1 * process.alive)
        process.kill()

    async def _cut(self):
        victims = [*self.fleet.workers * 3, *self.fleet.actors.values(), *self._producers]
        victim, how = self.chance.choice(victims), self.chance.choice(("cut_off", "cut_off", "lose_replies"))
        self.journal.faults[how.replace("_", " ")] += 1
        getattr(victim, how)(seconds := self.chance.choice((0, 0, 1, LEASE + 2)))
        await asyncio.sleep(seconds)

    # What nothing should ever do

    def _note_crash(self, loop, context):
        # A task that nobody awaits, or was killed, may well end with a broker's error.
        if not isinstance(error := context.get("exception"), ActorqError) or "handle" in context:
            self.broken.append(f"{context['message']}: {''.join(traceback.format_exception(error))}")

    @contextlib.contextmanager
    def _watching_the_log(self):
        def note(record):
            if record.exc_info:
                self.broken.append(logging.Formatter().format(record))

        logs = [logging.getLogger(name) for name in ("actorq", "actorq.worker")]
        with contextlib.ExitStack() as stack:
            for log in logs:
                log.addFilter(note)
                stack.callback(log.removeFilter, note)
            yield
