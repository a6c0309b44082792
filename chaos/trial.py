"""One run: start the load, strike, and wait until all has ended."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from actorq.client.queries import JobSearch
from actorq.model.listings import JobFilter, JobSummary
from actorq.model.status import ENDED, STATES, State
from chaos.faults import strike
from chaos.plan import Round
from chaos.records import PRODUCER, Ledger
from chaos.rig import RECOVERY_TIMEOUT, Rig
from devkit.waiting import run_blocking

STAGGER = 0.4
# Longer than any job, delay or skew.
WAIT_TIMEOUT = 60.0


def play(rig: Rig, rounds: Sequence[Round]) -> None:
    with ThreadPoolExecutor() as threads:
        for number, (pause, blows) in enumerate(rounds, 1):
            time.sleep(pause)
            check_members(rig)
            told = " and ".join(f"{blow.kind} ({blow.target}, {blow.seconds:g} s)" for blow in blows)
            print(f"{time.strftime('%X')} Round {number} of {len(rounds)}: {told}", file=sys.stderr)
            strikes = []
            for blow in blows:
                strikes.append(threads.submit(strike, rig, blow))
                time.sleep(STAGGER)
            for each in strikes:
                each.result()


def check_members(rig: Rig) -> None:
    for member in rig.members.values():
        if not member.process.running:
            raise member.process.error("exited, though nothing had stopped it")


def finish(rig: Rig, patience: float = WAIT_TIMEOUT) -> None:
    """End the load. Once no job is live, or none has moved for `patience` seconds, write down the ledger's word."""
    check_members(rig)
    producer = rig.members[PRODUCER].process
    producer.popen.terminate()
    before, moved_at = None, time.monotonic()
    while True:
        producing, totals = producer.running, _totals(rig)
        if totals != before:
            before, moved_at = totals, time.monotonic()
        live = any(count for state, count in totals.items() if state not in ENDED)
        if not (producing or live) or time.monotonic() - moved_at > (RECOVERY_TIMEOUT if producing else patience):
            break
        time.sleep(0.25)
    if producer.popen.poll() != 0:
        raise producer.error("did not finish")
    undone = [job for state in STATES if state != "done" for job in _jobs(rig, state)]
    rig.journal.write(Ledger(totals, [(_key(job), job.state, job.reason or "") for job in undone]))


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
