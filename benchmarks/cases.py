"""What is measured. A new case is a function here, a line in CASES, and its figures in metrics.py."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from benchmarks import everyday
from benchmarks.commits import commits
from benchmarks.contenders import BARE, Contender
from benchmarks.installs import output
from benchmarks.memory import watch_memory
from benchmarks.trial import Entry, Figures, Trial, named, open_trial
from benchmarks.workloads import PYTHON_PEERS, WORKLOADS, Workload

WARM_UP = 1  # The job that a producer sends before it starts its clock.


def bulk(entry: Entry) -> Figures:
    with open_trial(entry.contender, entry.servers) as trial:
        return named("bulk", _fill_and_drain(trial, "bulk", entry.jobs(entry.contender.backlog)))


def single(entry: Entry) -> Figures:
    with open_trial(entry.contender, entry.servers) as trial:
        return named("single", _fill_and_drain(trial, "single", entry.jobs(5_000)))


def through(entry: Entry) -> Figures:
    return named("through", _stream(entry, entry.jobs(100_000)))


def workload(load: Workload, entry: Entry) -> Figures:
    contender = entry.contender
    env = {**contender.env, "BENCH_WORKLOAD": load.name, "BENCH_WARM_UP": str(load.queues)}
    if load.traced:
        env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": entry.servers.collector, "OTEL_METRICS_EXPORTER": "none"}
    worker = contender.worker + {"sleep": contender.with_slots, "process": contender.with_processes}.get(load.body, [])
    entry = replace(entry, contender=replace(contender, env=env, worker=worker))
    return named(load.name, _stream(entry, entry.jobs(load.jobs if contender.actors else load.peer_jobs), load.queues))


def bursts(entry: Entry) -> Figures:
    """From the enqueue of a hundred jobs to the end of the last, with an idle worker."""
    count = 100 * entry.jobs(20)
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(count)
        spans = zip(trial.produce("bursts", count)["began_at"], trial.wait_for_worker()["hundreds"], strict=True)
    return {"bursts.p50": 1000 * statistics.median(ended_at - began_at for began_at, ended_at in spans)}


def harness(entry: Entry) -> Figures:
    """Jobs are enqueued one at a time and run, with what each contender offers for tests."""
    count = entry.jobs(2_000)
    with open_trial(replace(entry.contender, actors=()), entry.servers) as trial:
        return {"harness.rate": count / trial.produce("in_memory", count)["seconds"]}


def imports(entry: Entry) -> Figures:
    """The CPU time of an import in a new interpreter, least of 15."""

    def time_import(modules: str) -> float:
        script = f"from time import process_time as now; began = now(); import {modules}; print(now() - began)"
        return min(float(output(entry.contender.program(), "-c", script)) for _ in range(15))

    return {"imports.ratio": time_import("actorq") / time_import("aio_pika, anyio, msgspec, opentelemetry.trace")}


def delayed(entry: Entry) -> Figures:
    """A thousand jobs fall due each second, while ten times as many in all wait for a day."""
    count = entry.jobs(10_000)
    with open_trial(entry.contender, entry.servers) as trial:
        trial.produce("parked", 10 * count)
        trial.wait_for_ledger("delayed", 10 * count)
        trial.start_worker(count)
        trial.produce("delayed", count)
        worker = trial.wait_for_worker()
        ledger = trial.wait_for_ledger("done", count + WARM_UP) - worker["ended_at"]
    late = {"min": 1000 * min(worker["lateness"]), **everyday.percentiles(worker["lateness"])}
    return named("delayed", late | {"ledger": ledger})


def memory(entry: Entry) -> Figures:
    """The whole backlog is enqueued before the worker starts, which is the hardest order for memory."""
    figures: Figures = {}
    seconds: Figures = {}
    count = entry.jobs(100_000)
    for size, jobs in ("small", count), ("large", 10 * count):
        with open_trial(entry.contender, entry.servers) as trial, watch_memory(trial.processes) as peaks:
            run = _fill_and_drain(trial, "bulk", jobs)
        figures["ledger"] = max(figures.get("ledger", 0), run["ledger"])
        seconds[size] = jobs / run["enqueue"] + jobs / run["drain"]
        figures |= {f"{role}.{size}": peak for role, peak in peaks.items()}
    for role in peaks:
        figures[f"{role}.growth"] = 100 * (figures[f"{role}.large"] / figures[f"{role}.small"] - 1)
    return named("memory", figures | {"time": seconds["large"] / seconds["small"]})


def _stream(entry: Entry, count: int, warm_up: int = WARM_UP) -> Figures:
    """End to end: from the first enqueue to the last job's end, with the worker already running."""
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(count)
        began_at = trial.produce("streamed", count)["began_at"]
        ended_at = trial.wait_for_worker()["ended_at"]
        figures = {"rate": count / (ended_at - began_at)}
        if entry.contender.actors:
            figures["ledger"] = trial.wait_for_ledger("done", count + warm_up) - ended_at
    return figures


def _fill_and_drain(trial: Trial, mode: str, count: int) -> Figures:
    figures = {"jobs": count, "enqueue": count / trial.produce(mode, count)["seconds"]}
    trial.wait_for_ledger("ready", count + WARM_UP)
    trial.start_worker(count)
    worker = trial.wait_for_worker()
    figures["drain"] = count / worker["seconds"]
    if trial.contender.actors:
        figures["ledger"] = trial.wait_for_ledger("done", count + WARM_UP) - worker["ended_at"]
    return figures


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[[Entry], Figures]
    suits: Callable[[Contender], object]
    once: bool = False  # Too long to repeat in every round.
    with_variants: bool = False

    def admits(self, contender: Contender) -> bool:
        return bool(self.suits(contender)) and (self.with_variants or not contender.variant)


def _actorq_and(*peers: str) -> Callable[[Contender], object]:
    return lambda contender: contender.actors or contender.name in peers


def _one_at_a_time(name: str, *peers: str, **how: Any) -> Case:
    """Without `peers`, it is compared with their figures from another case. Each of them has only one way to send."""
    return Case(name, partial(everyday.one_at_a_time, name, **how), _actorq_and(*peers))


EVERYDAY = (
    _one_at_a_time("eight", *PYTHON_PEERS, BARE.name, producers=8, jobs=4_000),
    _one_at_a_time("eight-blocking", producers=8, jobs=4_000, blocking=True),
    _one_at_a_time("eight-tagged", producers=8, jobs=4_000, blocking=True, feature="tagged"),
    _one_at_a_time("eight-delayed", producers=8, jobs=8_000, blocking=True, feature="delayed"),
    _one_at_a_time("one", *PYTHON_PEERS, BARE.name, producers=1, jobs=2_000),
    _one_at_a_time("one-blocking", producers=1, jobs=2_000, blocking=True),
    _one_at_a_time("steady", *PYTHON_PEERS, producers=8, jobs=400, blocking=True, rate=everyday.STEADY_RATE),
    Case("idle", everyday.idle, _actorq_and("BullMQ", *PYTHON_PEERS)),
    Case("result", everyday.result, _actorq_and("Celery")),
    Case("resting", everyday.resting, _actorq_and()),
)

# A name for several cases on the command line.
GROUPS = {"everyday": [*(case.name for case in EVERYDAY), "process"]}

CASES = (
    *EVERYDAY,
    Case("bulk", bulk, _actorq_and("BullMQ", *PYTHON_PEERS)),
    Case("single", single, lambda contender: True),
    Case("through", through, _actorq_and(), with_variants=True),
    Case("bursts", bursts, _actorq_and(*PYTHON_PEERS), once=True),
    Case("harness", harness, _actorq_and(*PYTHON_PEERS), once=True),
    Case("commits", commits, _actorq_and(), once=True),
    Case("imports", imports, _actorq_and(), once=True),
    Case("delayed", delayed, _actorq_and(), once=True),
    Case("memory", memory, _actorq_and(), once=True),
    *(Case(load.name, partial(workload, load), _actorq_and(*load.peers), once=load.once) for load in WORKLOADS),
)
