"""Drives a worker's state machine by hand, with time as a number."""

import itertools

from actorq import App
from actorq.link.feed import FeedCopy
from actorq.model.envelope import Envelope
from actorq.wire.codec import decode_message, encode
from actorq.wire.gates import Permit
from actorq.wire.messages import Turn
from actorq.worker.core import effects
from actorq.worker.core.job import Parcel, local_job, new_verdict
from actorq.worker.core.machine import Limits, Machine
from actorq.worker.core.start_checks import StartChecks
from actorq.worker.run.runner import Runner
from actorq.worker.settings import QueuePlan

WALL = 1000.0


def local(job_id="job", queue="default", specs=None, task="work", envelope=None, **turn):
    job = Envelope(job_id, task, queue, **{"args": b"{}", "enqueued_at": 0.0} | (envelope or {}))
    return local_job(specs or {}, Turn(encode(job), **turn), job, queue)


class Worker:
    """Its task `work` has the given options. Subscriptions succeed at once, and so do reports while it `confirms`."""

    def __init__(self, concurrency=1, queues="default", lease=60, max_jobs=0, **options):
        app = App()
        app.task(lambda: None, name="work", **options)
        app.task(lambda: None, name="plain")
        self.specs = Runner(app, "worker", float).specs
        self.cancels, self.breakers = FeedCopy(), FeedCopy()
        self.now = self.renewed_at = 1.0
        self.confirms = self.in_contact = True
        self.effects, self.messages, self.acked, self.windows = [], [], [], {}
        checks = StartChecks(self.cancels.values, self.breakers.values)
        limits = Limits(concurrency=concurrency, lease=lease, max_jobs=max_jobs)
        self.machine = Machine("worker", self.specs, QueuePlan.parse(queues), limits, checks, self.now)
        self._receipts, self._report = itertools.count(1), None
        self.machine.cancels_changed(self.now, self.wall, up_to_date=True)
        self.machine.connected(self.now)
        self.poll()

    @property
    def wall(self):
        return WALL + self.now

    def deliver(self, *ids, queue="default", redelivered=False, sent_twice=False, **more):
        jobs = [local(each, queue, self.specs, **more) for each in ids]
        parcel = Parcel(next(self._receipts), queue, self.now, sent_twice)
        self.machine.delivered(parcel, jobs, [], sum(len(each.turn.job) for each in jobs), redelivered=redelivered)
        self.poll()

    def take(self):
        if (start := self.machine.take("thread", self.now, self.wall)) is None:
            self.machine.ran_dry()
        self.poll()
        return start

    def finish(self, start, outcome="done", result=b""):
        verdict = new_verdict(start, "worker", outcome, start.started_at, self.wall)
        verdict.result = result
        self.machine.finished(start.slot, verdict, self.now)
        self.poll()

    def wait(self, seconds):
        until = self.now + seconds
        while self.now < until and not self.find(effects.Exit):
            self.now = min(max(self.machine.poll_at, self.now + 1e-4), until)
            self.poll()

    def poll(self):
        if self.in_contact:
            self.renewed_at = self.now
            self.machine.health.broker_answered()
        if self._report is not None and self.confirms:
            self.messages += map(decode_message, self._report.messages)
            self.acked += self._report.receipts
            self._report = None
            self.machine.reported()
        due = self.machine.poll(self.now, self.wall, self.renewed_at)
        self.effects += due
        for effect in due:
            if isinstance(effect, effects.Report):
                self._report = effect
            elif isinstance(effect, effects.Subscribe):
                self.windows[effect.queue] = effect.window
                self.machine.subscribed(effect.queue)
        if any(isinstance(each, effects.Report | effects.Subscribe) for each in due) and not self.find(effects.Exit):
            self.poll()

    def find(self, kind):
        return [each for each in (*self.effects, *self.messages) if isinstance(each, kind)]

    def pop(self, kind):
        found = self.find(kind)
        self.effects = [each for each in self.effects if not isinstance(each, kind)]
        self.messages = [each for each in self.messages if not isinstance(each, kind)]
        return found

    def answer_leases(self, granted=True):
        for request in self.pop(effects.RequestLeases):
            answers = None if granted is None else [granted] * len(request.jobs)
            self.machine.leases_answered(request, answers, self.now, self.wall)
        self.poll()

    def answer_permits(self, **permit):
        """Gives the ids of the jobs that had asked."""
        requests = self.pop(effects.RequestPermits)
        for request in requests:
            answer = Permit(**{"token": 1, "decided_at": self.wall} | permit)
            self.machine.permits_answered(request, [answer] * len(request.jobs), self.now, self.wall)
        self.poll()
        return [each.id for request in requests for each in request.requests]
