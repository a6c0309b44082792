"""Each fault: how it is injected, and how its target is brought back."""

import contextlib
import signal
import sqlite3
import time
from collections.abc import Callable
from typing import NamedTuple

import aio_pika
import psutil
import psycopg

from actorq import ActorqError
from actorq.link.topology import Topology
from actorq.model.settings import Settings
from actorq.wire.addresses import work_queue
from chaos.producer import Producer
from chaos.records import PRODUCER, Fault
from chaos.rig import ACTORS, RECOVERY_TIMEOUT, Rig
from chaos.tasks import app
from devkit.waiting import run_blocking, wait_until
from devkit.workspace import ProcessError

# For the producer to tell the ledger of jobs that it sent just before, even if it must reconnect.
NOTICE_TIME = 3.0


class Blow(NamedTuple):
    """A fault that is still to come. `seconds` is the length of the outage."""

    kind: str
    target: str
    seconds: float
    skew: float = 0.0


def strike(rig: Rig, blow: Blow) -> None:
    began = time.monotonic()
    KINDS[blow.kind](rig, blow)
    targets = ACTORS if blow.kind.startswith("store") and rig.postgres else (blow.target,)
    rig.journal.write(Fault(blow.kind, targets, began, time.monotonic(), blow.skew))


def kill(rig: Rig, blow: Blow) -> None:
    member = rig.members[blow.target]
    member.kill()
    time.sleep(blow.seconds)
    member.start()
    member.await_log()


def terminate(rig: Rig, blow: Blow) -> None:
    process = rig.members[blow.target].process
    process.popen.terminate()
    process.wait_until(lambda: process.popen.poll() == 0, "stop in good order", timeout=RECOVERY_TIMEOUT)
    kill(rig, blow)


def kill_process(rig: Rig, blow: Blow) -> None:
    """Its supervisor lives, and replaces it."""
    _signal(rig.members[blow.target].family()[1:], signal.SIGKILL)
    time.sleep(blow.seconds)


def freeze(rig: Rig, blow: Blow) -> None:
    family = rig.members[blow.target].family()
    frozen = {"freeze": family, "freeze process": family[1:], "freeze supervisor": family[:1]}[blow.kind]
    _signal(frozen, signal.SIGSTOP)
    time.sleep(blow.seconds)
    _signal(frozen, signal.SIGCONT)


def cut(rig: Rig, blow: Blow) -> None:
    rig.members[blow.target].relay.cut()


def swallow(rig: Rig, blow: Blow) -> None:
    """Nobody is told that the connections are dead. Each end must find that out."""
    relay = rig.members[blow.target].relay
    relay.swallows, relay.swallows_replies = blow.kind == "swallow", True
    time.sleep(blow.seconds)
    relay.swallows = relay.swallows_replies = False
    if not wait_until(lambda: relay.is_clear, timeout=RECOVERY_TIMEOUT):
        raise rig.members[blow.target].process.error("did not give up a silent connection")


def skew(rig: Rig, blow: Blow) -> None:
    """The wall clock jumps, and later jumps back."""
    rig.members[blow.target].set_skew(blow.skew)
    time.sleep(blow.seconds)
    rig.members[blow.target].set_skew(0)


def kill_broker(rig: Rig, blow: Blow) -> None:
    rig.broker.kill()
    rig.broker.start()


def raise_alarm(rig: Rig, blow: Blow) -> None:
    setting, alarming, normal = {
        "memory alarm": ("set_vm_memory_high_watermark", "0.00001", "0.6"),
        "disk alarm": ("set_disk_free_limit", "1000000GB", "50MB"),
    }[blow.kind]
    rig.broker.ctl(setting, alarming)
    time.sleep(blow.seconds)
    rig.broker.ctl(setting, normal)


def delete_queue(rig: Rig, blow: Blow) -> None:
    """The broker does not keep its side, so the jobs need what an operator would do: `actorq doctor --resend`."""

    async def delete() -> None:
        async with await aio_pika.connect(rig.broker.url) as connection:
            await (await connection.channel()).queue_delete(Topology(rig.namespace).name(work_queue("default")))

    def is_mended() -> bool:
        return time.monotonic() - rig.stats()["default"].oldest_ready_seconds > deleted_at

    def mend() -> bool:
        with contextlib.suppress(ActorqError):
            rig.client.doctor(resend=True)
        return is_mended()

    run_blocking(delete())
    deleted_at = time.monotonic()
    time.sleep(blow.seconds + NOTICE_TIME)
    while not is_mended():
        # The doctor can tell what is missing only once the queue has run empty.
        _signal(producer := rig.members[PRODUCER].family(), signal.SIGSTOP)
        if not wait_until(mend, timeout=RECOVERY_TIMEOUT, interval=0.5):
            raise ProcessError(f"The doctor did not mend a deleted queue within {RECOVERY_TIMEOUT} s.")
        _signal(producer, signal.SIGCONT)
        time.sleep(NOTICE_TIME)


def fill_store(rig: Rig, blow: Blow) -> None:
    """Every write to a SQLite file fails. PostgreSQL turns read-only, as managed ones do when their disk is full."""
    if rig.postgres:
        with psycopg.connect(rig.postgres.url, autocommit=True) as connection:
            for value, pause in (("on", blow.seconds), ("off", 0)):
                connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
                connection.execute("SELECT pg_reload_conf()")
                time.sleep(pause)
    else:
        (actor,) = rig.members[blow.target].family()
        limits = actor.rlimit(psutil.RLIMIT_FSIZE)
        actor.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
        time.sleep(blow.seconds)
        actor.rlimit(psutil.RLIMIT_FSIZE, limits)


def take_store_away(rig: Rig, blow: Blow) -> None:
    """PostgreSQL is killed. A SQLite file is locked by another process."""
    if rig.postgres:
        rig.postgres.kill()
        time.sleep(blow.seconds)
        rig.postgres.start()
    else:
        (path,) = rig.stores.glob(f"*.{blow.target}.sqlite3")
        with contextlib.closing(sqlite3.connect(path, timeout=RECOVERY_TIMEOUT, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            time.sleep(blow.seconds)


def poison(rig: Rig, blow: Blow) -> None:
    """A job that kills each process that runs it. Its own runs say whom it hurt."""

    async def enqueue() -> None:
        producer = Producer(rig.journal, first_key=-time.monotonic_ns())
        async with app:
            if job := await producer.one(producer.lot("poison")):
                with contextlib.suppress(ActorqError):
                    await job.result(RECOVERY_TIMEOUT)

    app.settings = Settings(rig.broker.url, rig.namespace)
    run_blocking(enqueue())


def _signal(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


KINDS: dict[str, Callable[[Rig, Blow], None]] = {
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
    "memory alarm": raise_alarm,
    "disk alarm": raise_alarm,
    "delete queue": delete_queue,
    "store full": fill_store,
    "store away": take_store_away,
    "poison": poison,
}
