"""Each fault: how it is injected, and how its target is brought back."""

import contextlib
import signal
import sqlite3
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import aio_pika
import psutil
import psycopg

from actorq import ActorqError
from actorq.link.topology import Topology
from actorq.model.settings import Settings
from actorq.wire.addresses import work_queue
from chaos.producer import Producer
from chaos.records import INJECTOR, PRODUCERS, Fault
from chaos.rig import ACTORS, RECOVERY_TIMEOUT, WORKERS, Rig
from chaos.tasks import app
from devkit.hosts import BRIDGE
from devkit.rabbitmq import RabbitNode
from devkit.waiting import run_blocking, wait_until
from devkit.workspace import ProcessError

# For the producer to tell the ledger of jobs that it sent just before, even if it must reconnect.
NOTICE_TIME = 3.0
# A process that held all of a flood would pass its cap on memory.
FLOOD_BYTES, FLOOD_CALLS, FLOOD_DELAY = 250_000_000, 50, 10.0


class PlannedFault(NamedTuple):
    """A fault that is still to come. `seconds` is the length of the outage, and `node` says which node it hits."""

    kind: str
    target: str
    seconds: float
    skew: float = 0.0
    node: int = 0


def inject(rig: Rig, fault: PlannedFault) -> None:
    began = time.monotonic()
    KINDS[fault.kind](rig, fault)
    rig.journal.write(Fault(fault.kind, _affected(rig, fault), began, time.monotonic(), fault.skew))


def _affected(rig: Rig, fault: PlannedFault) -> tuple[str, ...]:
    if fault.kind == "flood":
        return (INJECTOR, "dispatcher", *WORKERS)
    return ACTORS if fault.kind.startswith("store") and rig.postgres else (fault.target,)


def kill(rig: Rig, fault: PlannedFault) -> None:
    member = rig.members[fault.target]
    member.kill()
    time.sleep(fault.seconds)
    member.start()
    member.await_log()


def terminate(rig: Rig, fault: PlannedFault) -> None:
    process = rig.members[fault.target].process
    process.popen.terminate()
    process.wait_until(lambda: process.popen.poll() == 0, "stop in good order", timeout=RECOVERY_TIMEOUT)
    kill(rig, fault)


def kill_process(rig: Rig, fault: PlannedFault) -> None:
    """Its supervisor lives, and replaces it."""
    _signal(rig.members[fault.target].family()[1:], signal.SIGKILL)
    time.sleep(fault.seconds)


def freeze(rig: Rig, fault: PlannedFault) -> None:
    family = rig.members[fault.target].family()
    frozen = {"freeze": family, "freeze process": family[1:], "freeze supervisor": family[:1]}[fault.kind]
    _suspend(frozen, fault.seconds)


def cut(rig: Rig, fault: PlannedFault) -> None:
    rig.members[fault.target].cut()


def swallow(rig: Rig, fault: PlannedFault) -> None:
    """Nobody is told that the connections are dead. Each end must find that out."""
    member = rig.members[fault.target]
    member.swallow(requests=fault.kind == "swallow", replies=True)
    time.sleep(fault.seconds)
    member.swallow(requests=False, replies=False)
    # The broker takes over a minute to give up a producer's direct socket, but nothing waits for that.
    if member.name not in PRODUCERS and not wait_until(
        lambda: all(relay.is_clear for relay in member.relays), timeout=RECOVERY_TIMEOUT
    ):
        raise member.process.error("did not give up a silent connection")


def skew(rig: Rig, fault: PlannedFault) -> None:
    """The wall clock jumps, and later jumps back."""
    rig.members[fault.target].set_skew(fault.skew)
    time.sleep(fault.seconds)
    rig.members[fault.target].set_skew(0)


def kill_broker(rig: Rig, fault: PlannedFault) -> None:
    for node in rig.nodes:
        node.kill()
    with ThreadPoolExecutor() as threads:  # The nodes of a cluster wait for each other.
        list(threads.map(RabbitNode.start, rig.nodes))


def kill_node(rig: Rig, fault: PlannedFault) -> None:
    rig.nodes[fault.node].kill()
    time.sleep(fault.seconds)
    rig.nodes[fault.node].start()


def freeze_node(rig: Rig, fault: PlannedFault) -> None:
    _suspend([psutil.Process(rig.nodes[fault.node].pid)], fault.seconds)


def partition_node(rig: Rig, fault: PlannedFault) -> None:
    """It loses the other nodes. If it is unplugged, it loses its clients too."""
    node = rig.nodes[fault.node]
    others = [other.host.address for other in rig.nodes if other is not node]
    with node.host.cut_off_from([*others, BRIDGE] if fault.kind == "unplug node" else others):
        time.sleep(fault.seconds)


def raise_alarm(rig: Rig, fault: PlannedFault) -> None:
    setting, alarming, normal = {
        "memory alarm": ("set_vm_memory_high_watermark", "0.00001", "0.6"),
        "disk alarm": ("set_disk_free_limit", "1000000GB", "50MB"),
    }[fault.kind]
    rig.nodes[fault.node].ctl(setting, alarming)
    time.sleep(fault.seconds)
    rig.nodes[fault.node].ctl(setting, normal)


def delete_queue(rig: Rig, fault: PlannedFault) -> None:
    """The broker does not keep its side, so the jobs need what an operator would do: `actorq doctor --resend`."""

    async def delete() -> None:
        async with await aio_pika.connect(rig.nodes[0].url) as connection:
            await (await connection.channel()).queue_delete(Topology(rig.namespace).name(work_queue("default")))

    def is_restored() -> bool:
        return time.monotonic() - rig.stats()["default"].oldest_ready_seconds > deleted_at

    def restore() -> bool:
        with contextlib.suppress(ActorqError):
            rig.client.doctor(resend=True)
        return is_restored()

    run_blocking(delete())
    deleted_at = time.monotonic()
    time.sleep(fault.seconds + NOTICE_TIME)
    while not is_restored():
        # The doctor can tell what is missing only once the queue has run empty.
        producers = [process for name in PRODUCERS for process in rig.members[name].family()]
        _signal(producers, signal.SIGSTOP)
        if not wait_until(restore, timeout=RECOVERY_TIMEOUT, interval=0.5):
            raise ProcessError(f"The doctor did not restore a deleted queue within {RECOVERY_TIMEOUT} s.")
        _signal(producers, signal.SIGCONT)
        time.sleep(NOTICE_TIME)


def fill_store(rig: Rig, fault: PlannedFault) -> None:
    """Every write to a SQLite file fails. PostgreSQL turns read-only, as managed ones do when their disk is full."""
    if rig.postgres:
        with psycopg.connect(rig.postgres.url, autocommit=True) as connection:
            for value, pause in (("on", fault.seconds), ("off", 0)):
                connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
                connection.execute("SELECT pg_reload_conf()")
                time.sleep(pause)
    else:
        (actor,) = rig.members[fault.target].family()
        limits = actor.rlimit(psutil.RLIMIT_FSIZE)
        actor.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
        time.sleep(fault.seconds)
        actor.rlimit(psutil.RLIMIT_FSIZE, limits)


def take_store_away(rig: Rig, fault: PlannedFault) -> None:
    """PostgreSQL is killed. A SQLite file is locked by another process."""
    if rig.postgres:
        rig.postgres.kill()
        time.sleep(fault.seconds)
        rig.postgres.start()
    else:
        (path,) = rig.stores.glob(f"*.{fault.target}.sqlite3")
        with contextlib.closing(sqlite3.connect(path, timeout=RECOVERY_TIMEOUT, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            time.sleep(fault.seconds)


def bad_job(rig: Rig, fault: PlannedFault) -> None:
    """A job that kills each process that runs it, or that cannot be interrupted. Its own runs say whom it hurt."""

    async def enqueue(producer: Producer) -> None:
        if job := await producer.one(producer.spec(fault.kind, seconds=3600)):
            with contextlib.suppress(ActorqError):
                await job.result(RECOVERY_TIMEOUT)

    _produce(rig, enqueue)


def flood(rig: Rig, fault: PlannedFault) -> None:
    """Many large jobs fall due at one instant."""

    async def enqueue(producer: Producer) -> None:
        due_at, last_keys = time.monotonic() + FLOOD_DELAY, []
        for size in (100_000, 1_000_000) * (FLOOD_CALLS // 2):
            count, delay = FLOOD_BYTES // FLOOD_CALLS // size, max(due_at - time.monotonic(), 0)
            await producer.many_until_confirmed(spec := producer.spec("bulky", count, size=size, delay=delay))
            last_keys.append(spec.keys[-1])
        with contextlib.suppress(ActorqError):
            for key in last_keys:
                await app.job(f"job-{key}").result(RECOVERY_TIMEOUT)

    _produce(rig, enqueue)


def _produce(rig: Rig, enqueue: Callable[[Producer], Awaitable[None]]) -> None:
    async def run() -> None:
        async with app:
            await enqueue(Producer(INJECTOR, rig.journal, first_key=-time.monotonic_ns()))

    app.settings = Settings(rig.url, rig.namespace)
    run_blocking(run())


def _suspend(processes: list[psutil.Process], seconds: float) -> None:
    _signal(processes, signal.SIGSTOP)
    time.sleep(seconds)
    _signal(processes, signal.SIGCONT)


def _signal(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


KINDS: dict[str, Callable[[Rig, PlannedFault], None]] = {
    "kill": kill,
    "kill process": kill_process,
    "terminate": terminate,
    "freeze": freeze,
    "freeze process": freeze,
    "freeze supervisor": freeze,
    "cut": cut,
    "swallow": swallow,
    "swallow replies": swallow,
    "skew": skew,
    "kill broker": kill_broker,
    "kill node": kill_node,
    "freeze node": freeze_node,
    "partition node": partition_node,
    "unplug node": partition_node,
    "memory alarm": raise_alarm,
    "disk alarm": raise_alarm,
    "delete queue": delete_queue,
    "store full": fill_store,
    "store away": take_store_away,
    "poison": bad_job,
    "stuck": bad_job,
    "flood": flood,
}
