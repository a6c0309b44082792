"""Django's `enqueue_on_commit` on PostgreSQL: what it adds to a job's start, and how it gets through an outage."""

import operator
import time
from contextlib import closing, nullcontext
from dataclasses import replace

from benchmarks.contenders import Contender
from benchmarks.everyday import percentiles
from benchmarks.trial import Entry, Figures, Trial, named, open_trial
from devkit.postgres import PostgresNode
from devkit.relay import Relay

# Long enough for the worker to have tried the leftovers, and to be waiting for a connection.
OUTAGE = 5.0


def commits(entry: Entry) -> Figures:
    with PostgresNode() as database:
        contender = replace(
            entry.with_env(BENCH_DATABASE_PORT=database.port).contender,
            producer=["-m", "benchmarks.apps.committer"],
            worker=["-m", "actorq", "worker", "benchmarks.apps.committed:app"],
        )
        return named("commits", _start(contender, entry) | _outage(contender, entry))


def _start(contender: Contender, entry: Entry) -> Figures:
    """From the call to the job's start. So a commit's time includes the insert and the commit itself."""
    with open_trial(contender, entry.servers) as trial:
        _start_worker(trial)
        medians = {}
        for name, began in trial.produce("alternate", entry.jobs(200)).items():
            lateness = list(map(operator.sub, _starts(trial, name, len(began)), began))
            medians[name] = percentiles(lateness[len(began) // 5 :])["p50"]  # The first ones open connections.
    return medians | {"added": medians["commit"] - medians["plain"]}


def _outage(contender: Contender, entry: Entry) -> Figures:
    """The broker is silent for every process, and the one that committed has ended before it is back."""
    count = entry.jobs(1000)
    with entry.servers.rabbitmq() as url, closing(Relay(url)) as relay:
        behind_relay = replace(contender, server=lambda _: nullcontext(relay.url))
        with open_trial(behind_relay, entry.servers) as trial:
            _start_worker(trial)
            relay.swallows = True
            longest = max(trial.produce("leave_behind", count)["seconds"])
            time.sleep(OUTAGE)
            relay.swallows, back_at = False, time.time()
            relay.cut()
            return {"stall": 1000 * longest, "leftover": _starts(trial, "leftover", count)[-1] - back_at}


def _start_worker(trial: Trial) -> None:
    trial.produce("leave_behind", 0)  # It only migrates.
    trial.start_worker(0)
    worker = trial.processes["worker"]
    worker.wait_until(lambda: "is running" in worker.log.read_text(), "start")


def _starts(trial: Trial, name: str, count: int) -> list[float]:
    (path := trial.folder / name).touch()
    trial.processes["worker"].wait_until(lambda: len(path.read_text().split()) >= count, "run the jobs")
    return sorted(map(float, path.read_text().split()))
