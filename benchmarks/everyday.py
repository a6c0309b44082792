"""The cases of the everyday load: jobs that are enqueued one at a time, as web processes do."""

import math
import statistics
import time
from collections.abc import Sequence

from benchmarks.cpu import cpu_seconds, used_since
from benchmarks.trial import Entry, Figures, named, open_trial

# Jobs that each producer sends before the clock starts, so that all its connections are open.
WARM_UP_EACH = 30
# Seconds after the last job in which CPU time is still counted, for acks and the ledger.
SETTLE_TIME = 0.3
# It is part of the time, since the system gets work done in it.
DELAY = 1.0
STEADY_RATE = 100


def one_at_a_time(
    case: str, entry: Entry, *, producers: int, jobs: int, blocking: bool = False, feature: str = "", rate: float = 0
) -> Figures:
    """End to end, and the CPU time for each job. With a `rate`, the producers together keep to it."""
    each, warm_up = math.ceil(entry.jobs(jobs) / producers), producers * WARM_UP_EACH
    count = each * producers
    entry = entry.with_env(BENCH_WARM_UP=warm_up, BENCH_WARM_UP_EACH=WARM_UP_EACH, BENCH_RATE=rate / producers)
    if entry.contender.actors:
        entry = entry.with_env(BENCH_BLOCKING="1" * blocking, BENCH_VARIANT=feature or "plain", BENCH_DELAY=DELAY)
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(count)
        others = {role: process.popen.pid for role, process in trial.processes.items()}
        others["broker"] = entry.servers.rabbitmq_pid
        roles = [trial.start_producer("together", each, f"producer-{number}") for number in range(producers)]
        trial.wait_for_warm_up()
        before = {role: cpu_seconds(pid) for role, pid in others.items()}
        reports = [trial.wait_for_producer(role) for role in roles]
        ended_at = trial.wait_for_worker()["ended_at"]
        time.sleep(SETTLE_TIME)
        used = {role: sum(used_since(before[role], pid)) for role, pid in others.items()}
        used["producers"] = sum(report["cpu_seconds"] for report in reports)
        figures = {"rate": count / (ended_at - min(report["began_at"] for report in reports))}
        if entry.contender.actors:
            used["actors"] = sum(used.pop(actor) for actor in entry.contender.actors)
            figures["ledger"] = trial.wait_for_ledger("done", count + warm_up) - ended_at
    figures["cpu"] = 1e6 * sum(used.values()) / count
    return named(case, figures | {f"cpu.{role}": 1e6 * seconds / count for role, seconds in used.items()})


def idle(entry: Entry) -> Figures:
    """From an enqueue to the job's start, with an idle worker."""
    count = entry.jobs(200)
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(count)
        trial.produce("paced", count)
        return named("idle", percentiles(trial.wait_for_worker()["lateness"]))


def result(entry: Entry) -> Figures:
    """From a blocking enqueue to the result in the caller's hands. Celery has the faster of two result backends."""
    if entry.contender.actors:
        return _time_results(entry)
    with entry.servers.redis() as redis:
        runs = [_time_results(entry.with_env(BENCH_RESULTS=backend)) for backend in ("rpc://", redis)]
    return min(runs, key=lambda figures: figures["result.p50"])


def _time_results(entry: Entry) -> Figures:
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(0)
        return named("result", percentiles(trial.produce("results", entry.jobs(100))["seconds"]))


def resting(entry: Entry) -> Figures:
    """The share of a core that a worker takes while it has no job: its busiest process, and all together."""
    seconds = max(5 * entry.scale, 1)
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(0)
        trial.produce("bulk", 1)
        trial.wait_for_warm_up()
        time.sleep(1)
        pid = trial.processes["worker"].popen.pid
        before = cpu_seconds(pid)
        time.sleep(seconds)
        used = used_since(before, pid)
    return named("resting", {"process": 100 * max(used) / seconds, "all": 100 * sum(used) / seconds})


def percentiles(seconds: Sequence[float]) -> Figures:
    """In milliseconds."""
    ranked = sorted(1000 * each for each in seconds)
    return {"p50": statistics.median(ranked), "p99": ranked[math.ceil(0.99 * len(ranked)) - 1]}
