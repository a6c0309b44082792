"""Asks each actor whether it is there, looks for what keeps jobs from running, and gives the fix for each."""

import asyncio
import re
from typing import Literal

from actorq.client import admin, lost, queries
from actorq.client.session import Session
from actorq.link.tasks import answered_within
from actorq.model.errors import ActorUnavailable, BrokerRefused
from actorq.model.listings import ActorHealth, Finding, QueueInfo
from actorq.model.times import Duration, seconds
from actorq.wire.addresses import ACTORS, DEAD_LETTERS, DISPATCHER, SCHEDULER, Address, raw_queue, work_queue
from actorq.wire.messages import Ping

OLDEST_BROKER = (3, 13)
# Status is promised to be true within this long.
LONGEST_LAG = 1.0


async def health(session: Session, *, timeout: Duration = 3) -> list[ActorHealth]:
    """Each actor's state and lag. It raises only if the broker cannot be reached."""
    limit = seconds("timeout", timeout, positive=True)
    async with answered_within(limit + session.timeout):
        await session.link.open_inbox()  # First, or the time that it takes to connect would pass for lag.
        return await asyncio.gather(*(_ping(session, actor, limit) for actor in ACTORS))


async def _ping(session: Session, actor: Address, timeout: float) -> ActorHealth:
    link, clock = session.link, asyncio.get_running_loop().time
    depth = await link.reconnector.depth(actor)
    lag = None
    if depth.consumers:  # Pings would pile up in the mailbox of one that is away.
        await link.reconnector.ensure_declared(actor)
        began = clock()
        try:
            await link.ask(actor, Ping, None, timeout, absence=0)
            lag = round(clock() - began, 4)
        except ActorUnavailable:
            depth = await link.reconnector.depth(actor)
    state: Literal["up", "silent", "away"] = "up" if lag is not None else "silent" if depth.consumers else "away"
    return ActorHealth(name=actor.name, state=state, lag_seconds=lag, backlog=depth.messages)


async def doctor(session: Session, *, resend: bool = False) -> list[Finding]:
    """One finding or more for each check. It changes nothing, unless told to `resend` jobs that the broker lost."""
    findings = await _check_broker(session)
    if not findings[-1].ok:
        return findings  # In an alarm nothing can be asked, and every actor would seem to hang.
    actors = await health(session)
    up = {actor.name for actor in actors if actor.ok}
    queues = await queries.list_queues(session) if DISPATCHER.name in up else []
    findings += await _check_topology(session, queues)
    findings += _check_actors(actors, session.link.reconnector.topology.namespace)
    if DISPATCHER.name in up:
        findings += await _check_queues(session, queues)
        ids = await lost.find(session, queues, overdue_too=SCHEDULER.name in up)
        findings.append(await _check_lost(session, ids, resend))
    return findings


async def _check_broker(session: Session) -> list[Finding]:
    state = await (await session.link.reconnector.connect()).examine()
    version = Finding("broker", f"{state.product} {state.version}".strip())
    if state.version and tuple(map(int, re.findall(r"\d+", state.version)[:2])) < OLDEST_BROKER:
        version.fix = "Upgrade it to {}.{} or later.".format(*OLDEST_BROKER)
    alarm = Finding("alarms", "None.")
    if state.alarm:
        alarm.detail = "The broker is short of memory or disk, and accepts no messages."
        alarm.fix = "`rabbitmq-diagnostics alarms` says which. Free some or raise the limit, and work goes on."
    return [version, alarm]


async def _check_topology(session: Session, queues: list[QueueInfo]) -> list[Finding]:
    connection, topology = await session.link.reconnector.connect(), session.link.reconnector.topology
    addresses = [DEAD_LETTERS, *ACTORS, *(kind(queue.name) for queue in queues for kind in (work_queue, raw_queue))]
    wanted = [topology.queues(address)[-1] for address in addresses]
    present = {queue.name: queue for queue in wanted if await lost.exists(session, queue.name)}
    findings = [
        Finding("topology", f"Queue {name!r}, which takes dead letters, is missing.", "Restart the dispatcher.")
        for name in sorted({queue.dead_letters for queue in present.values() if queue.dead_letters} - set(present))
    ]
    for queue in present.values():
        try:
            async with answered_within(session.timeout):
                await connection.declare(queue)  # For a queue that exists, this only compares its arguments.
        except BrokerRefused as error:
            fix = f"Use another namespace, or if nothing in it is needed: rabbitmqctl delete_queue {queue.name}"
            findings.append(Finding("topology", f"Queue {queue.name!r} is not as actorq declares it. {error}", fix))
    return findings or [Finding("topology", f"Queues in the broker: {len(present):,}, all as declared.")]


def _check_actors(actors: list[ActorHealth], namespace: str) -> list[Finding]:
    findings = []
    if away := [actor.name for actor in actors if actor.state == "away"]:
        fix = f"Check ACTORQ_NAMESPACE, or run: actorq actor {'all' if len(away) == len(actors) else ' '.join(away)}"
        findings.append(Finding("actors", f"Not running in namespace {namespace!r}: {', '.join(away)}.", fix))
    for actor in actors:
        if actor.state == "silent" or (actor.lag_seconds or 0) > LONGEST_LAG:
            trouble = f"is {actor.lag_seconds:.1f} s behind" if actor.lag_seconds else "does not answer"
            fix = "Read its log, and check its store's disk. If the backlog does not fall, restart it."
            findings.append(Finding("actors", f"The {actor.name} actor {trouble}; backlog {actor.backlog:,}.", fix))
    return findings or [Finding("actors", "All answer.")]


async def _check_queues(session: Session, queues: list[QueueInfo]) -> list[Finding]:
    findings = []
    for queue in queues:
        waiting = f"Queue {queue.name!r} has jobs ready ({queue.stats.ready:,})"
        if queue.paused and queue.stats.ready:
            findings.append(Finding("queues", f"{waiting} and is paused.", f"actorq resume {queue.name}"))
        # Jobs that were put are elsewhere, and need no worker.
        elif queue.stats.ready and not queue.workers and not await lost.is_empty(session, work_queue(queue.name)):
            fix = f"actorq worker MODULE:APP --queues {queue.name}"
            findings.append(Finding("queues", f"{waiting} and no worker.", fix))
    return findings or [Finding("queues", "No job waits for a worker to start or a pause to end.")]


async def _check_lost(session: Session, ids: list[str], resend: bool) -> Finding:
    if not ids:
        return Finding("jobs", "None is lost.")
    if resend:
        count = await admin.apply_to_each(session, "resend", ids)
        return Finding("jobs", f"Sent out again the jobs that the broker lost ({count:,}):", ids=ids)
    return Finding("jobs", f"The ledger has jobs that the broker lost ({len(ids):,}):", "actorq doctor --resend", ids)
