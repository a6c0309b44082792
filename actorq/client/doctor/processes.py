"""Checks of the actors and the workers: whether they answer, their versions and their clocks."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple

from actorq.client.doctor.lost import SECOND_LOOK_AFTER
from actorq.client.transport import Transport
from actorq.link.about import installed_version
from actorq.model.errors import ActorUnavailable
from actorq.model.listings import ActorHealth, Finding, WorkerInfo
from actorq.model.times import Duration, seconds
from actorq.wire.addresses import ACTORS, Address
from actorq.wire.messages import About, Ping

# Status is promised to be true within this long.
LONGEST_LAG = 1.0
LARGEST_SKEW = 1.0
WORKER_TIMEOUT = 3.0
NAMES_SHOWN = 5
# The version of an actor whose answer to a ping does not tell it.
FIRST_VERSION = "0.1"


class Process(NamedTuple):
    """An actor or a worker. Its clock is at least `skew` seconds ahead of this machine's, or behind if negative."""

    name: str
    version: str
    skew: float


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


async def check(transport: Transport, actors: list[ActorHealth], workers: list[WorkerInfo]) -> list[Finding]:
    leaders, unsent = [], {}
    for actor in (each for each, found in zip(ACTORS, actors, strict=True) if found.ok):
        asked_at, about = transport.now(), await _ask_about(transport, actor)
        if about is None:
            leaders.append(Process(f"the {actor.name} actor", FIRST_VERSION, 0.0))
            continue
        leaders.append(Process(f"the {actor.name} actor", about.version, _skew(about, asked_at, transport.now())))
        if about.unsent_number:
            unsent[actor] = about
    asked_at = transport.now()
    answers = await transport.ask_workers(len(workers), WORKER_TIMEOUT) if workers else []
    others = [Process(f"worker {it.process}", it.version, _skew(it, asked_at, transport.now())) for it in answers]
    of_actors = _check_actors(actors, transport.topology.namespace) + await _check_mail(transport, unsent)
    return [
        *(of_actors or [Finding("actors", "All answer.")]),
        _check_workers(workers, len(answers)),
        check_versions(leaders, [*others, Process("this client", installed_version(), 0.0)]),
        check_clocks(leaders + others),
    ]


async def check_consumers(transport: Transport) -> Finding:
    """Check the actors by their mailboxes' consumers, for when they cannot be asked."""
    if away := [actor.name for actor in ACTORS if not (await transport.depth(actor)).consumers]:
        return _not_running(away, transport.topology.namespace)
    return Finding("actors", "All are connected, but cannot be asked.", "Make room for queues, and run this again.")


def check_versions(actors: list[Process], others: list[Process]) -> Finding:
    known = [each for each in actors + others if each.version]
    detail = f"actorq {', '.join(sorted({each.version for each in known}, key=_release)) or 'of unknown version'}."
    newest = max((_release(each.version) for each in known), default=())
    if older := [each.name for each in actors if each.version and _release(each.version) < newest]:
        fix = "Upgrade the actors first, then the workers, then the producers."
        return Finding("versions", f"{detail} Older than the rest: {_some(older)}.", fix)
    return Finding("versions", detail)


def check_clocks(processes: list[Process]) -> Finding:
    if wrong := [each for each in processes if abs(each.skew) > LARGEST_SKEW]:
        skews = (f"{each.name} is {abs(each.skew):,.0f} s {'ahead' if each.skew > 0 else 'behind'}" for each in wrong)
        fix = "Run NTP on every machine. Delays, deadlines and schedules are early or late by that much."
        return Finding("clocks", f"Compared with this machine, {_some(skews)}.", fix)
    return Finding("clocks", f"Those of the processes that answered are within {LARGEST_SKEW:g} s of this machine's.")


def _check_actors(actors: list[ActorHealth], namespace: str) -> list[Finding]:
    away = [actor.name for actor in actors if actor.state == "away"]
    findings = [_not_running(away, namespace)] if away else []
    for actor in actors:
        if actor.state == "silent" or (actor.lag_seconds or 0) > LONGEST_LAG:
            trouble = f"is {actor.lag_seconds:.1f} s behind" if actor.lag_seconds else "does not answer"
            fix = "Read its log, and check its store and the broker's nodes. If the backlog does not fall, restart it."
            findings.append(Finding("actors", f"The {actor.name} actor {trouble}; backlog {actor.backlog:,}.", fix))
    return findings


async def _check_mail(transport: Transport, unsent: dict[Address, About]) -> list[Finding]:
    """Find actors that cannot send: their oldest unsent message is the same at a second look."""
    if unsent:
        await transport.sleep(SECOND_LOOK_AFTER)
    findings = []
    for actor, first in unsent.items():
        if (second := await _ask_about(transport, actor)) and second.unsent_number == first.unsent_number:
            queue = transport.topology.name(Address._make(first.unsent_to))
            fix = "Its log has the broker's reason. The messages are kept, and are sent once that is fixed."
            findings.append(Finding("actors", f"The {actor.name} actor cannot send messages to {queue!r}.", fix))
    return findings


def _check_workers(workers: list[WorkerInfo], answers: int) -> Finding:
    if silent := [worker.name for worker in workers if worker.is_silent]:
        fix = "Read their logs, and restart them. Their jobs are sent again when their leases end."
        return Finding("workers", f"These have stopped sending heartbeats: {_some(silent)}.", fix)
    if answers < len(workers):
        fix = "Read their logs. The others hang, are cut off, have just died, or run actorq 0.1."
        return Finding("workers", f"Of {len(workers):,} worker processes, {answers:,} answer.", fix)
    return Finding("workers", f"Worker processes: {len(workers):,}{', which all answer' if workers else ''}.")


def _not_running(away: list[str], namespace: str) -> Finding:
    fix = f"Check ACTORQ_NAMESPACE, or run: actorq actor {'all' if len(away) == len(ACTORS) else ' '.join(away)}"
    return Finding("actors", f"Not running in namespace {namespace!r}: {', '.join(away)}.", fix)


async def _ask_about(transport: Transport, actor: Address) -> About | None:
    about: About | None = await transport.ask(actor, partial(Ping, about=True), About | None)
    return about


def _skew(about: About, asked_at: float, answered_at: float) -> float:
    return about.now - min(max(about.now, asked_at), answered_at)


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - NAMES_SHOWN
    return ", ".join(listed[:NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
