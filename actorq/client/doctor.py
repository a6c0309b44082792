"""Asks each actor whether it is there, looks for what keeps jobs from running, and gives the fix for each."""

import re
from typing import Literal

from actorq.client import admin, lost, queries
from actorq.client.transport import Transport
from actorq.model.errors import ActorUnavailable, BrokerRefused
from actorq.model.listings import ActorHealth, Finding, QueueInfo
from actorq.model.times import Duration, seconds
from actorq.wire.addresses import ACTORS, DEAD_LETTERS, DISPATCHER, SCHEDULER, Address, raw_queue, work_queue

OLDEST_BROKER = (3, 13)
# Status is promised to be true within this long.
LONGEST_LAG = 1.0


async def health(transport: Transport, *, timeout: Duration = 3) -> list[ActorHealth]:
    """Each actor's state and lag. It raises only if the broker cannot be reached."""
    limit = seconds("timeout", timeout, positive=True)
    pings = [transport.start(_ping(transport, actor, limit)) for actor in ACTORS]
    return [await ping.wait() for ping in pings]


async def _ping(transport: Transport, actor: Address, timeout: float) -> ActorHealth:
    depth = await transport.depth(actor)
    lag = None
    if depth.consumers:  # Pings would pile up in the mailbox of one that is away.
        try:
            lag = round(await transport.ping(actor, timeout), 4)
        except ActorUnavailable:
            depth = await transport.depth(actor)
    state: Literal["up", "silent", "away"] = "up" if lag is not None else "silent" if depth.consumers else "away"
    return ActorHealth(name=actor.name, state=state, lag_seconds=lag, backlog=depth.messages)


async def doctor(transport: Transport, *, resend: bool = False) -> list[Finding]:
    """One finding or more for each check. It changes nothing, unless told to `resend` jobs that the broker lost."""
    findings = await _check_broker(transport)
    if not findings[-1].ok:
        return findings  # In an alarm nothing can be asked, and every actor would seem to hang.
    actors = await health(transport)
    up = {actor.name for actor in actors if actor.ok}
    queues = await queries.list_queues(transport) if DISPATCHER.name in up else []
    findings += await _check_topology(transport, queues)
    findings += _check_actors(actors, transport.topology.namespace)
    if DISPATCHER.name in up:
        findings += await _check_queues(transport, queues)
        ids = await lost.find(transport, queues, overdue_too=SCHEDULER.name in up)
        findings.append(await _check_lost(transport, ids, resend))
    return findings


async def _check_broker(transport: Transport) -> list[Finding]:
    state = await transport.examine()
    version = Finding("broker", f"{state.product} {state.version}".strip())
    if state.version and tuple(map(int, re.findall(r"\d+", state.version)[:2])) < OLDEST_BROKER:
        version.fix = "Upgrade it to {}.{} or later.".format(*OLDEST_BROKER)
    alarm = Finding("alarms", "None.")
    if state.alarm:
        alarm.detail = "The broker is short of memory or disk, and accepts no messages."
        alarm.fix = "`rabbitmq-diagnostics alarms` says which. Free some or raise the limit, and work goes on."
    return [version, alarm]


async def _check_topology(transport: Transport, queues: list[QueueInfo]) -> list[Finding]:
    topology = transport.topology
    addresses = [DEAD_LETTERS, *ACTORS, *(kind(queue.name) for queue in queues for kind in (work_queue, raw_queue))]
    wanted = [topology.queues(address)[-1] for address in addresses]
    present = {queue.name: queue for queue in wanted if await transport.exists(queue.name)}
    findings = [
        Finding("topology", f"Queue {name!r}, which takes dead letters, is missing.", "Restart the dispatcher.")
        for name in sorted({queue.dead_letters for queue in present.values() if queue.dead_letters} - set(present))
    ]
    for queue in present.values():
        try:
            await transport.declare(queue)  # For a queue that exists, this only compares its arguments.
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


async def _check_queues(transport: Transport, queues: list[QueueInfo]) -> list[Finding]:
    findings = []
    for queue in queues:
        waiting = f"Queue {queue.name!r} has jobs ready ({queue.stats.ready:,})"
        if queue.paused and queue.stats.ready:
            findings.append(Finding("queues", f"{waiting} and is paused.", f"actorq resume {queue.name}"))
        # Jobs that were put are elsewhere, and need no worker.
        elif queue.stats.ready and not queue.workers and not await lost.is_empty(transport, work_queue(queue.name)):
            fix = f"actorq worker MODULE:APP --queues {queue.name}"
            findings.append(Finding("queues", f"{waiting} and no worker.", fix))
    return findings or [Finding("queues", "No job waits for a worker to start or a pause to end.")]


async def _check_lost(transport: Transport, ids: list[str], resend: bool) -> Finding:
    if not ids:
        return Finding("jobs", "None is lost.")
    if resend:
        count = await admin.apply_to_each(transport, "resend", ids)
        return Finding("jobs", f"Sent out again the jobs that the broker lost ({count:,}):", ids=ids)
    return Finding("jobs", f"The ledger has jobs that the broker lost ({len(ids):,}):", "actorq doctor --resend", ids)
