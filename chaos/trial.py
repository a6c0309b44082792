"""One run: start the load, inject the faults, and wait until all has ended."""

import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from actorq.client.queries import JobSearch
from actorq.model.endings import CALLBACK_TASK
from actorq.model.listings import JobFilter, JobSummary, TaskStats
from actorq.model.status import ENDED, STATES, State
from actorq.wire.addresses import DISPATCHER
from actorq.wire.operations import ListTasks
from chaos.faults import inject
from chaos.plan import Round
from chaos.records import PRODUCERS, Ledger
from chaos.rig import RECOVERY_TIMEOUT, Rig
from chaos.tasks import undo
from devkit.waiting import run_blocking

STAGGER = 0.4
# Longer than any job, delay or skew.
WAIT_TIMEOUT = 60.0


def play(rig: Rig, rounds: Sequence[Round]) -> None:
    threads = ThreadPoolExecutor()  # Not in a `with`, which would make Ctrl-C wait for the faults to end.
    for number, (pause, faults) in enumerate(rounds, 1):
        time.sleep(pause)
        check_members(rig)
        told = " and ".join(f"{fault.kind} ({fault.target}, {fault.seconds:g} s)" for fault in faults)
        print(f"{time.strftime('%X')} Round {number} of {len(rounds)}: {told}", file=sys.stderr)
        injections = []
        for fault in faults:
            injections.append(threads.submit(inject, rig, fault))
            time.sleep(STAGGER)
        for each in injections:
            each.result()
    threads.shutdown()


def check_members(rig: Rig) -> None:
    for member in rig.members.values():
        if not member.process.running:
            raise member.process.error("exited, though nothing had stopped it")


def finish(rig: Rig, timeout: float = WAIT_TIMEOUT) -> None:
    """End the load. Once no job is live, or none has moved for `timeout` seconds, write down what the ledger holds."""
    check_members(rig)
    producers = [rig.members[name].process for name in PRODUCERS]
    for producer in producers:
        producer.popen.terminate()
    before, moved_at = None, time.monotonic()
    while True:
        producing, totals = any(producer.running for producer in producers), _totals(rig)
        if totals != before:
            before, moved_at = totals, time.monotonic()
        live = any(count for state, count in totals.items() if state not in ENDED)
        if not (producing or live) or time.monotonic() - moved_at > (RECOVERY_TIMEOUT if producing else timeout):
            break
        time.sleep(0.25)
    for producer in producers:
        if producer.popen.poll() != 0:
            raise producer.error("did not finish")
    undone = [job for state in STATES if state != "done" for job in _jobs(rig, state)]
    logged = _logged_burials(rig)
    unlogged = [_key(job) for job in undone if job.state == "buried" and job.id not in logged]
    listed = [(_key(job), job.state, job.reason or "") for job in undone]
    rig.journal.write(Ledger(totals, listed, _internal_jobs(rig), unlogged))


def _internal_jobs(rig: Rig) -> int:
    tasks = run_blocking(rig.client.transport().ask(DISPATCHER, ListTasks, list[TaskStats]))
    return sum(task.succeeded for task in tasks if task.name in (CALLBACK_TASK, undo.name))


def _logged_burials(rig: Rig) -> set[str]:
    """The ids of the jobs that an error in some log calls buried."""
    lines = (line for member in rig.members.values() for line in member.process.log.read_text().splitlines())
    return {
        found for line in lines if re.search("ERROR.*[Bb]uried", line) for found in re.findall(r"[Jj]ob (\S+)", line)
    }


def _totals(rig: Rig) -> dict[str, int]:
    totals = Counter[str]()
    for stats in rig.stats().values():
        totals.update({state: getattr(stats, state) for state in STATES})
    return dict(totals)


def _jobs(rig: Rig, state: State) -> list[JobSummary]:
    transport = rig.client.transport()
    return run_blocking(JobSearch(transport, JobFilter(state=state)).next_page(10**9))


def _key(job: JobSummary) -> int:
    """The arguments start with it. A message that an actor set aside has none, and gets one that is nobody's."""
    digits = job.args.removeprefix('{"key":').partition(",")[0]
    return int(digits) if digits.lstrip("-").isdecimal() else -1
