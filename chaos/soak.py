"""A long, steady load and then a surge, to see that nothing grows for ever: `python -m chaos.soak`."""

import argparse
import signal
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chaos import readings, records, trial
from chaos.evidence import Evidence
from chaos.load import SURGE_PARTS, Volume
from chaos.readings import Readings
from chaos.records import BROKER, PRODUCER
from chaos.rig import Rig
from devkit.rabbitmq import RabbitNode

RETENTION = 20
RATE = 50
SLOWNESS = 8
# Seconds between readings. The load has bursts, and a reading each minute can miss every one.
INTERVAL = 10
# After a surge: the retention, and the minute for which a cancel stays on the feed.
REST = 90
# Left alone, the broker's log grows to 512 MB before it starts again, which would take hours here.
BROKER_CONFIG = {"raft.wal_max_size_bytes": "8000000"}
# Growth counts once it is above both a share of the level before, and this much.
NOISE = {
    "memory, MB": 2,
    "disk, MB": 1,
    "rows, MB": 0.5,
    "descriptors": 2,
    "threads": 2,
    "channels": 1,
    "connections": 1,
}
STEADY_SHARE, SURGE_SHARE = 0.03, 0.25
# Erlang's allocators and the broker's log files go up and down by this much.
BROKER_SHARE = 0.3


class Comparison(NamedTuple):
    process: str
    measure: str
    before: float
    after: float
    grew: bool


def compare(before: Sequence[Readings], after: Sequence[Readings], share: float) -> Iterator[Comparison]:
    """The middle of the later readings against the highest of the earlier, so that a sawtooth is level."""
    for process, measure in sorted({key for each in (*before, *after) for key in each}):
        peak = max(each[process, measure] for each in before)
        level = statistics.median(each[process, measure] for each in after)
        allowed = max(NOISE[measure], peak * (max(share, BROKER_SHARE) if process == BROKER else share))
        yield Comparison(process, measure, peak, level, level - peak > allowed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos.soak", epilog="Exits with 1 if anything grew, or was lost.")
    add = parser.add_argument
    add("--minutes", type=float, default=30, metavar="N", help="of steady load (default: %(default)s)")
    add("--surge", type=int, default=100_000, metavar="N", help="jobs in the surge (default: %(default)s)")
    add("--rabbitmq", default="4.2", metavar="VERSION", help="such as 3.13 (default: %(default)s)")
    options = parser.parse_args()
    if not (options.minutes > 0 and options.surge >= SURGE_PARTS):
        parser.error(f"--minutes must be above 0, and --surge {SURGE_PARTS} or more")
    with RabbitNode(options.rabbitmq, config=BROKER_CONFIG) as broker:
        return Rig([broker]).examine(lambda rig: _soak(rig, options.minutes, options.surge))


def _soak(rig: Rig, minutes: float, surge: int) -> bool:
    samples = max(int(minutes * 60 / INTERVAL), 6)
    with rig.running(Volume(0, RATE, surge=surge, slowness=SLOWNESS, burials=False), retention=f"{RETENTION}s"):
        steady = _watch(rig, minutes * 60, samples)
        middle, last = steady[samples // 3 : samples // 2], steady[-samples // 6 :]
        grew = _report("Steady load: halfway, and at the end", compare(middle, last, STEADY_SHARE))
        _surge(rig)
        time.sleep(REST)
        changes = compare(last, _watch(rig, 30, 3), SURGE_SHARE)
        # The broker deletes its log files only as later messages fill new ones.
        judged = (each for each in changes if (each.process, each.measure) != (BROKER, "disk, MB"))
        grew |= _report("The surge: before, and after", judged)
        trial.finish(rig)
    return not _count_lost(Evidence(records.read(rig.records))) and not grew


def _watch(rig: Rig, seconds: float, samples: int) -> list[Readings]:
    began, taken = time.monotonic(), []
    for number in range(1, samples + 1):
        time.sleep(max(began + seconds * number / samples - time.monotonic(), 0))
        trial.check_members(rig)
        taken.append(readings.take(rig))
        memory = (f"{name} {value:.1f}" for (name, measure), value in taken[-1].items() if measure == "memory, MB")
        disk = taken[-1][BROKER, "disk, MB"]
        print(f"{time.strftime('%X')} MB: {', '.join(memory)}, its disk {disk:.1f}", file=sys.stderr)
    return taken


def _surge(rig: Rig) -> None:
    """While each part runs, the producer must reconnect, and so must one other process in turn."""
    producer = rig.members[PRODUCER]
    others = [member for member in rig.members.values() if member is not producer]
    producer.process.popen.send_signal(signal.SIGUSR1)
    for part in range(SURGE_PARTS):
        producer.await_log(f"Part {part} of the surge")
        producer.cut()
        others[part % len(others)].cut()


def _report(title: str, comparisons: Iterator[Comparison]) -> bool:
    print(f"\n{title}")
    grew = False
    for each in comparisons:
        verdict, grew = "GREW" if each.grew else "level", grew or each.grew
        print(f"{each.process:<14}{each.measure:<14}{each.before:>8.1f}{each.after:>8.1f}  {verdict}", flush=True)
    return grew


def _count_lost(seen: Evidence) -> int:
    """By the tasks' records alone, since the ledger has been pruned."""
    due = [job for job in seen.jobs.values() if job.is_confirmed and job.duplicate is False and not seen.cancel_of(job)]
    lost = sum(not job.final_runs for job in due)
    print(f"\n{len(due):,} jobs had to run, and {lost:,} did not.")
    return lost


if __name__ == "__main__":
    sys.exit(main())
