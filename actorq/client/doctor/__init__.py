"""Looks for whatever keeps jobs from running, and gives the fix for each thing that it finds."""

from actorq.client import queries
from actorq.client.doctor import broker, jobs, processes
from actorq.client.doctor.processes import health
from actorq.client.transport import Transport
from actorq.model.listings import Finding
from actorq.wire.addresses import DISPATCHER, SCHEDULER

__all__ = ["doctor", "health"]


async def doctor(transport: Transport, *, resend: bool = False) -> list[Finding]:
    """One finding or more for each check. It changes no job, unless told to `resend` those that the broker lost."""
    state = await transport.examine()
    findings = broker.check_state(state, transport.topology.namespace)
    if state.alarm or state.missing_right:
        return findings  # Nothing can be asked, and every actor would seem to hang.
    if state.queue_limit:  # Answers need a queue of their own.
        return [*findings, *await broker.check_topology(transport, []), await processes.check_consumers(transport)]
    actors = await health(transport)
    up = {actor.name for actor in actors if actor.ok}
    queues = await queries.list_queues(transport) if DISPATCHER.name in up else []
    workers = await queries.workers(transport) if DISPATCHER.name in up else []
    findings += await broker.check_topology(transport, queues)
    findings += await processes.check(transport, actors, workers)
    if SCHEDULER.name in up:
        findings += await jobs.check_schedules(transport)
    if DISPATCHER.name in up:
        findings += await jobs.check(transport, queues, workers, overdue_too=SCHEDULER.name in up, resend=resend)
    return findings
