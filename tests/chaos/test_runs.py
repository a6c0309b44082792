"""Short runs on real processes. The one without planted bugs leaves out the checks that set a limit on time."""

import contextlib
import time

import pytest

from chaos import records, trial
from chaos.evidence import Evidence
from chaos.faults import PlannedFault, inject
from chaos.load import Volume
from chaos.plan import Round
from chaos.records import BROKER, PRODUCER, Enqueue, Ledger, Slowdown
from chaos.rig import SOLO, Rig
from chaos.verdict import judge, report
from devkit.rabbitmq import RabbitNode
from devkit.waiting import wait_until


@pytest.fixture(scope="module")
def broker():
    with RabbitNode() as node:
        yield node


@contextlib.contextmanager
def running(broker, plants=()):
    with contextlib.closing(Rig([broker], plants=plants)) as rig, rig.running(Volume(seed=7, rate=20, slowness=4)):
        yield rig


def is_not_the_probes(record):
    return not isinstance(record, Slowdown) and getattr(record, "kind", "") != "stall"


def so_far(rig):
    """Without the probe's records, since on a busy machine those would rightly excuse a short stall.

    A job can run before its enqueue has returned and been written down.
    """
    written = [Ledger({}, []), *filter(is_not_the_probes, records.read(rig.records))]
    known = {None} | {key for each in written if isinstance(each, Enqueue) for spec in each.specs for key in spec.keys}
    return Evidence(each for each in written if getattr(each, "key", None) in known)


def await_evidence(rig, condition):
    assert wait_until(lambda: condition(so_far(rig)), timeout=200, interval=1)


def solo_jobs(seen):
    return [job for job in seen.jobs.values() if job.spec.task == "solo" and job.is_confirmed]


def breaches(seen):
    return {verdict.promise: "\n".join(verdict.breaches) for verdict in judge(seen)}


def test_the_checker_catches_a_stalled_dispatcher_an_early_ack_a_dropped_cancel_and_a_doubled_callback(broker):
    with running(broker, plants=["stalled-dispatcher", "early-ack", "dropped-cancel", "doubled-callback"]) as rig:
        await_evidence(rig, lambda seen: " s late" in breaches(seen)["Never early, rarely late"])
        rig.members[SOLO].swallow(requests=False, replies=True)
        deaf_since = time.monotonic()
        await_evidence(rig, lambda seen: any(job.asked > deaf_since for job in solo_jobs(seen)))
        rig.members[SOLO].swallow(requests=False, replies=False)
        inject(rig, PlannedFault("kill", SOLO, 0))
        back_since = time.monotonic()
        await_evidence(rig, lambda seen: any(job.asked > back_since and job.runs for job in solo_jobs(seen)))
        await_evidence(rig, lambda seen: "ran, though it was cancelled" in breaches(seen)["A cancel is durable"])
        await_evidence(rig, lambda seen: "(callback) ran as 2 jobs" in "".join(breaches(seen).values()))
        seen = so_far(rig)

    skipped = next(job for job in solo_jobs(seen) if job.asked < back_since and not job.runs)
    assert f"{skipped} is lost" in breaches(seen)["Nothing confirmed is lost"]


def test_every_promise_holds_while_workers_actors_and_the_broker_are_killed(broker):
    rounds = [
        Round(
            0,
            [
                PlannedFault("kill", "dispatcher", 0),
                PlannedFault("kill", "worker-a", 0),
                PlannedFault("cut", PRODUCER, 0),
            ],
        ),
        Round(
            1,
            [
                PlannedFault("kill", "scheduler", 0),
                PlannedFault("kill process", "worker-b", 0),
                PlannedFault("store full", "tags", 1),
            ],
        ),
        Round(1, [PlannedFault("kill broker", BROKER, 0)]),
    ]
    with running(broker) as rig:
        await_evidence(rig, lambda seen: seen.cancels and any(run.attempt == 3 for run in seen.runs))
        trial.play(rig, rounds)
        trial.finish(rig)
        seen = Evidence(records.read(rig.records))

    verdicts = judge(seen, timed=False)
    assert not any(verdict.breaches for verdict in verdicts), report(seen, verdicts)
    assert sum(job.is_confirmed for job in seen.jobs.values()) > 100
