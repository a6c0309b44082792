"""Checks of the broker: its version, alarms, rights, limits and policies, and the namespace's queues."""

import re

from actorq.broker.port import BrokerState
from actorq.client.transport import Transport
from actorq.model.errors import BrokerRefused, BrokerUnreachable
from actorq.model.listings import Finding, QueueInfo
from actorq.wire.addresses import ACTORS, DEAD_LETTERS, raw_queue, worker_queues

OLDEST_BROKER = (3, 13)
# Below this, actorq's own messages, such as a worker's list of tasks, may not fit.
LOWEST_SIZE_LIMIT = 128 << 10
# Dead letters, five mailboxes, six checkpoints and 22 queues for delays.
FIXED_QUEUES = 34
QUEUES_NEEDED = (
    f"A namespace needs up to {FIXED_QUEUES} queues, 4 for each of your queues, "
    "4 for each worker process, and 1 for each other process that waits for answers."
)


def check_state(state: BrokerState, namespace: str) -> list[Finding]:
    version = Finding("broker", f"{state.product} {state.version}".strip())
    if state.version and tuple(map(int, re.findall(r"\d+", state.version)[:2])) < OLDEST_BROKER:
        version.fix = "Upgrade it to {}.{} or later.".format(*OLDEST_BROKER)
    if state.alarm:
        fix = "`rabbitmq-diagnostics alarms` says which. Free some or raise the limit, and work resumes."
        return [version, Finding("alarms", "The broker is short of memory or disk, and accepts no messages.", fix)]
    if state.missing_right:
        own = rf"^{namespace}\."
        fix = rf"rabbitmqctl set_permissions -p VHOST USER '{own}' '{own}|^amq\.default$' '{own}'"
        return [version, Finding("rights", f"The broker says: {state.missing_right}.", fix)]
    findings = [version, Finding("alarms", "None.")]
    if state.queue_limit:
        detail = f"The broker says: {state.queue_limit}. {QUEUES_NEEDED}"
        fix = "Raise max-queues or cluster_queue_limit, or delete the queues of namespaces that are not in use."
        return [*findings, Finding("limits", detail, fix)]
    rights = Finding("rights", "This user can declare, publish and consume.")
    return [*findings, rights, _check_size_limit(state.max_message_bytes), _check_policies(state, namespace)]


def _check_size_limit(limit: int) -> Finding:
    detail = f"A job or a result can take up to {limit:,} bytes. {QUEUES_NEEDED}"
    return Finding(
        "limits", detail, "Raise max_message_size to 512 KiB or more." if limit < LOWEST_SIZE_LIMIT else None
    )


def _check_policies(state: BrokerState, namespace: str) -> Finding:
    if state.drops_messages:
        fix = f"Set overflow to reject-publish in the policy that matches {namespace}.*, or leave overflow out."
        return Finding("policies", "A policy makes queues drop messages, which loses jobs.", fix)
    return Finding("policies", "None makes a full queue drop jobs. message-ttl and expires cannot be seen from here.")


async def check_topology(transport: Transport, queues: list[QueueInfo]) -> list[Finding]:
    topology = transport.topology
    addresses = [
        DEAD_LETTERS,
        *ACTORS,
        *(each for queue in queues for each in (*worker_queues(queue.name), raw_queue(queue.name))),
    ]
    wanted = [topology.queues(address)[-1] for address in addresses]
    present = {queue.name: queue for queue in wanted if await transport.exists(queue.name)}
    findings = [
        Finding("topology", f"Queue {name!r}, which takes dead letters, is missing.", "Restart the dispatcher.")
        for name in sorted({queue.dead_letters for queue in present.values() if queue.dead_letters} - set(present))
    ]
    for name, queue in present.items():
        delete = f"rabbitmqctl delete_queue {name}"
        try:
            await transport.declare(queue)  # For a queue that exists, this only compares its arguments.
        except BrokerRefused as error:
            fix = f"Use another namespace, or if nothing in it is needed: {delete}"
            findings.append(Finding("topology", f"Queue {name!r} is not as actorq declares it. {error}", fix))
            continue
        try:
            await transport.probe(name)
        except BrokerRefused:
            fix = "Start what reads it, or raise max-length or max-length-bytes in its policy."
            findings.append(Finding("topology", f"Queue {name!r} is full, and refuses messages.", fix))
        except BrokerUnreachable:
            fix = f"Start the nodes that `rabbitmq-queues quorum_status {name}` lists. If they are gone: {delete}"
            return [*findings, Finding("topology", f"Queue {name!r} confirms no message.", fix)]
    return findings or [Finding("topology", f"Queues in the broker: {len(present):,}, all as declared and working.")]
