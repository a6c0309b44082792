"""What is measured. A new case is a function here, a line in CASES, and its figures in metrics.py."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from benchmarks.contenders import Contender
from benchmarks.installs import output
from benchmarks.memory import watch_memory
from benchmarks.servers import Servers
from benchmarks.trial import Trial, open_trial
from benchmarks.workloads import PYTHON_PEERS, WORKLOADS, Workload

Figures = dict[str, float]

WARM_UP = 1  # The job that a producer sends before it starts its clock.


@dataclass(frozen=True)
class Entry:
    """What a case is given."""

    contender: Contender
    servers: Servers
    scale: float

    def jobs(self, full: int) -> int:
        return max(10, round(full * self.scale))


def bulk(entry: Entry) -> Figures:
    with open_trial(entry.contender, entry.servers) as trial:
        return _named("bulk", _fill_and_drain(trial, "bulk", entry.jobs(entry.contender.backlog)))


def single(entry: Entry) -> Figures:
    with open_trial(entry.contender, entry.servers) as trial:
        return _named("single", _fill_and_drain(trial, "single", entry.jobs(5_000)))


def through(entry: Entry) -> Figures:
    return _named("through", _stream(entry, entry.jobs(100_000)))


def workload(load: Workload, entry: Entry) -> Figures:
    contender = entry.contender
    env = {**contender.env, "BENCH_WORKLOAD": load.name, "BENCH_WARM_UP": str(load.queues)}
    if load.traced:
        env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": entry.servers.collector, "OTEL_METRICS_EXPORTER": "none"}
    worker = contender.worker + (contender.with_slots if load.body == "sleep" else [])
    entry = replace(entry, contender=replace(contender, env=env, worker=worker))
    return _named(load.name, _stream(entry, entry.jobs(load.jobs if contender.actors else load.peer_jobs), load.queues))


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


def idle(entry: Entry) -> Figures:
    count = entry.jobs(100)
    with open_trial(entry.contender, entry.servers) as trial:
        trial.start_worker(count)
        trial.produce("paced", count)
        return {"idle.p50": 1000 * statistics.median(trial.wait_for_worker()["lateness"])}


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
    late = sorted(1000 * seconds for seconds in worker["lateness"])
    p99 = late[math.ceil(0.99 * len(late)) - 1]
    return _named("delayed", {"min": late[0], "p50": statistics.median(late), "p99": p99, "ledger": ledger})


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
    return _named("memory", figures | {"time": seconds["large"] / seconds["small"]})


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
    if not trial.contender.worker:
        return figures
    trial.wait_for_ledger("ready", count + WARM_UP)
    trial.start_worker(count)
    worker = trial.wait_for_worker()
    figures["drain"] = count / worker["seconds"]
    if trial.contender.actors:
        figures["ledger"] = trial.wait_for_ledger("done", count + WARM_UP) - worker["ended_at"]
    return figures


def _named(case: str, figures: Figures) -> Figures:
    return {f"{case}.{name}": value for name, value in figures.items()}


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


CASES = (
    Case("bulk", bulk, _actorq_and("BullMQ", *PYTHON_PEERS)),
    Case("single", single, lambda contender: True),
    Case("through", through, _actorq_and(), with_variants=True),
    Case("idle", idle, _actorq_and("BullMQ", *PYTHON_PEERS)),
    Case("bursts", bursts, _actorq_and(*PYTHON_PEERS), once=True),
    Case("harness", harness, _actorq_and(*PYTHON_PEERS), once=True),
    Case("imports", imports, _actorq_and(), once=True),
    Case("delayed", delayed, _actorq_and(), once=True),
    Case("memory", memory, _actorq_and(), once=True),
    *(Case(load.name, partial(workload, load), _actorq_and(*load.peers), once=True) for load in WORKLOADS),
)
