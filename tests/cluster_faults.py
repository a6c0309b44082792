"""`make cluster`: takes one node of three away from a fleet at work, and times how long the work stops.

The nodes run in network namespaces. It exits with 1 if a job was lost, a running job restarted, or work stopped for
longer than LONGEST_STOP.
"""

import argparse
import contextlib
import itertools
import os
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from actorq import EnqueueError
from actorq.wire.addresses import DISPATCHER
from devkit.hosts import BRIDGE, hosts, leave_the_machines_network
from devkit.rabbitmq import RabbitCluster, RabbitNode
from devkit.waiting import wait_until
from tests.apps.steady import app, work
from tests.support.fleet import Fleet

LONGEST_STOP = 20.0
LONG_JOBS = (-1, -2)
# The first key of each stream of jobs. Those with an id go through the dispatcher.
STREAMS = {"plain jobs": 1_000_000, "jobs with an id": 2_000_000}


@contextlib.contextmanager
def kill(node, others):
    node.kill()
    yield
    node.start()


@contextlib.contextmanager
def freeze(node, others):
    os.kill(node.pid, signal.SIGSTOP)
    yield
    os.kill(node.pid, signal.SIGCONT)


def unplug(node, others):
    return node.host.cut_off_from([BRIDGE, *(other.host.address for other in others)])


def split(node, others):
    """Clients still reach the node, and it still answers them."""
    return node.host.cut_off_from([other.host.address for other in others])


FAULTS = {fault.__name__: fault for fault in (kill, freeze, unplug, split)}


def produce(first_key, stop):
    """Enqueue five jobs a second, and give the time of each one's confirm."""
    confirmed = {}
    for key in itertools.takewhile(lambda _: not stop.wait(0.2), itertools.count(first_key)):
        with contextlib.suppress(EnqueueError):
            work.options(id=None if first_key == STREAMS["plain jobs"] else f"job-{key}").enqueue_sync(key)
            confirmed[key] = time.time()
    return confirmed


def longest_gap(moments, began, ended):
    inside = [began, *sorted(moment for moment in moments if began < moment < ended), ended]
    return max(later - earlier for earlier, later in itertools.pairwise(inside))


def start_work(fleet, closed_nodes):
    """With `closed_nodes` taking no connections meanwhile."""
    for node in closed_nodes:
        node.ctl("suspend_listeners")
    fleet.use(app)
    fleet.actors()
    fleet.worker("tests.apps.steady:app", "--lease", 60)
    for key in LONG_JOBS:
        work.enqueue_sync(key, latch="finish")
    fleet.journal.wait_for("started", len(LONG_JOBS))
    for node in closed_nodes:
        node.ctl("resume_listeners")


def run(cluster, fault, options):
    """Print what happened, and give whether it was good enough."""
    with (
        contextlib.redirect_stdout(sys.stderr),  # The fleet prints its logs.
        contextlib.closing(Fleet(cluster.url)) as fleet,
        ThreadPoolExecutor() as pool,
        contextlib.ExitStack() as stack,
    ):
        start_work(fleet, [] if options.spread else cluster.nodes[1:])
        stack.callback((stop := threading.Event()).set)
        producing = {name: pool.submit(produce, first_key, stop) for name, first_key in STREAMS.items()}
        fleet.journal.wait_for("ended", 20)
        node, _ = cluster.replicas()[fleet.topology.name(DISPATCHER)]

        began = time.time()
        with fault(node, [other for other in cluster.nodes if other is not node]):
            time.sleep(options.seconds)
        time.sleep(LONGEST_STOP + 5)  # The node's return must not stop the work either.
        ended = time.time()
        stop.set()
        fleet.journal.open("finish")
        confirmed = {name: each.result() for name, each in producing.items()}
        wanted = set(LONG_JOBS).union(*confirmed.values())

        def missing():
            return wanted - {line["key"] for line in fleet.journal.read("ended")}

        wait_until(lambda: not missing(), timeout=90, interval=1)
        starts, lost = fleet.journal.read("started"), len(missing())
    runs = Counter(line["key"] for line in starts)
    restarted = sum(runs[key] - 1 for key in LONG_JOBS)
    repeated = sum(count > 1 for count in runs.values())
    print(f"{fault.__name__}: {lost} lost, {restarted} running jobs restarted, {repeated} of {len(runs)} ran twice")
    stops = []
    for name, confirms in confirmed.items():
        first_starts = {line["key"]: line["at"] for line in reversed(starts) if line["key"] in confirms}
        enqueues, jobs = (longest_gap(each.values(), began, ended) for each in (confirms, first_starts))
        wait = max(at - confirms[key] for key, at in first_starts.items())
        print(f"  {name}: enqueues stopped for {enqueues:.0f} s, starts for {jobs:.0f} s; longest wait {wait:.0f} s")
        stops += [enqueues, jobs]
    return not lost and not restarted and max(stops) <= LONGEST_STOP


def main():
    parser = argparse.ArgumentParser(prog="make cluster ARGS=", description=__doc__)
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--seconds", type=float, default=40, help="how long the node is away")
    parser.add_argument("--net-ticktime", default="10", help="the nodes' setting; RabbitMQ's own default is 60")
    parser.add_argument("--spread", action="store_true", help="let processes spread, and not all use the lost node")
    options = parser.parse_args()
    RabbitNode().install()  # While there is still a network.
    leave_the_machines_network()
    with hosts(3) as three, RabbitCluster(config={"net_ticktime": options.net_ticktime}, hosts=three) as cluster:
        return not all([run(cluster, FAULTS[name], options) for name in options.faults])  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
