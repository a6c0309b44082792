"""The command line: `python -m chaos`."""

import argparse
import contextlib
import gc
import os
import random
import sys
from pathlib import Path

from chaos import records, trial
from chaos.evidence import Evidence
from chaos.faults import KINDS
from chaos.load import Volume
from chaos.plan import Round, catalogue, plan
from chaos.plants import PLANTS
from chaos.rig import Rig
from chaos.verdict import judge, report
from devkit.hosts import hosts, leave_the_machines_network
from devkit.postgres import PostgresNode
from devkit.programs import InstallError
from devkit.rabbitmq import RabbitCluster, RabbitNode
from devkit.workspace import ProcessError

# About what a round takes beyond its pause and its outage.
RECOVERY = 3.0
# As docs/running/rabbitmq.md asks of a cluster.
CLUSTER_CONFIG = {"net_ticktime": "10"}


def main() -> int:
    options = _parse()
    if options.judge:
        return int(not _judge(options.judge))
    if options.cluster:
        RabbitNode(options.rabbitmq).install()  # While there is still a network.
        if options.store == "postgresql":
            PostgresNode().install()
        leave_the_machines_network()
    seed = random.randrange(10**6) if options.seed is None else options.seed
    entries = catalogue(cluster=options.cluster, only=options.only)
    rounds = plan(seed, len(entries) if options.faults is None else options.faults, entries)
    print(
        f"Seed {seed}, RabbitMQ {options.rabbitmq}{' on three nodes' * options.cluster}, {options.store}.", flush=True
    )
    with contextlib.ExitStack() as stack:
        if options.cluster:
            three = stack.enter_context(hosts(3))
            nodes = stack.enter_context(RabbitCluster(options.rabbitmq, config=CLUSTER_CONFIG, hosts=three)).nodes
        else:
            nodes = [stack.enter_context(RabbitNode(options.rabbitmq))]
        postgres = stack.enter_context(PostgresNode()) if options.store == "postgresql" else None
        rig = Rig(nodes, postgres, options.plant)
        return rig.examine(lambda rig: _try_faults(rig, rounds, _volume(seed, rounds, options)), options.keep)


def _volume(seed: int, rounds: list[Round], options: argparse.Namespace) -> Volume:
    seconds = sum(pause + max(fault.seconds for fault in faults) + RECOVERY for pause, faults in rounds)
    return Volume(seed, options.jobs / max(seconds, 30), options.jobs, slowness=options.slowness or 1)


def _try_faults(rig: Rig, rounds: list[Round], volume: Volume) -> bool:
    with rig.running(volume):
        trial.play(rig, rounds)
        trial.finish(rig)
    return _judge(rig.workspace.folder)


def _judge(folder: Path) -> bool:
    gc.disable()  # Millions of records, and no cycle among them.
    seen = Evidence(records.read(folder / "records"))
    verdicts = judge(seen)
    print(report(seen, verdicts))
    return all(verdict.passed for verdict in verdicts)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m chaos",
        description="Check actorq's promises under faults, on servers that this starts itself.",
        epilog="Exits with 1 if a promise was broken, or a check had no case to judge. Progress goes to stderr.",
    )
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="fixes the faults and the load, but not their timing (default: random)")
    add("--jobs", type=_count, default=50_000, metavar="N", help="at least this many (default: %(default)s)")
    add("--faults", type=_count, metavar="N", help="(default: each kind once)")
    add("--slowness", type=_count, default=2, metavar="N", help="space the calls out, for a slow machine (default: 2)")
    add("--only", choices=KINDS, nargs="+", default=[], metavar="KIND", help="inject no other kinds of fault")
    add("--cluster", action="store_true", help="use three nodes, and also kill, freeze and cut off one of them")
    add("--rabbitmq", default="4.2", metavar="VERSION", help="such as 3.13 (default: %(default)s)")
    add("--store", choices=["sqlite", "postgresql"], default="sqlite", help="(default: %(default)s)")
    add("--plant", choices=PLANTS, action="append", default=[], help="patch in a bug, to see it caught")
    add("--keep", type=Path, metavar="DIR", help="save the records and logs, as is done after a breach")
    add("--judge", type=Path, metavar="DIR", help="only judge the saved records of an earlier run")
    options = parser.parse_args()
    if not catalogue(cluster=options.cluster, only=options.only):
        parser.error("Faults of one node need --cluster")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists. Give --keep a new folder")
    if options.judge and not (options.judge / "records").is_dir():
        parser.error(f"{options.judge} has no records. Give --judge the folder that a run saved")
    return options


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (InstallError, ProcessError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(130)  # All is cleaned up, and an orderly exit would wait for the faults' threads.
