"""The coordinator keeps the gates: rate limits, concurrency limits and circuit breakers."""

from actorq.actors.coordinator import permits, queries
from actorq.actors.coordinator.line import NAMELESS, Lines, line_key, nameless_key
from actorq.actors.coordinator.tables import GATES, LINES, PERMITS, TABLES, WAITERS
from actorq.wire.addresses import COORDINATOR
from actorq.wire.gates import Acquire, FindHolds, GateTicket, JobPurged, ListGates, PermitRequest, TurnEnded
from actorq.wire.listings import RankGates
from actorq.wire.messages import Message, TimerFired
from actorq.wire.transaction import Actor, Transaction


def coordinator() -> Actor:
    return Actor(COORDINATOR, decide, TABLES, __name__)


def decide(tx: Transaction, messages: list[Message]) -> None:
    lines = Lines(tx)
    _load(tx, messages)
    for message in messages:
        match message:
            case TurnEnded():
                permits.end_turn(tx, lines, message)
                tx.trace(message.trace, "release", message.id)
            case GateTicket():
                held = tx.rows(PERMITS).get(message.id)
                if held is None or held.turn < message.turn:
                    lines.join(message)
                    tx.trace(message.trace, "wait", message.id)
            case Acquire():
                question = f"{message.reply_to} {message.ref}"
                granted = [permits.acquire(tx, lines, request, question) for request in message.requests]
                tx.answer(message, granted)
            case JobPurged():
                lines.purge(message.id)
            case TimerFired(name="gate"):
                lines.known_gate(message.subject)
            case TimerFired(name="audit"):
                permits.audit(tx)
            case ListGates():
                lines.update()
                gates = tx.rows(GATES).find_from(message.start, message.limit)
                named = (gate for gate in gates if not gate.key.startswith(NAMELESS))
                tx.answer(message, [gate.limit.status(tx.now, gate.waiting) for gate in named])
            case RankGates():
                lines.update()
                tx.answer(message, queries.rank_gates(tx, message))
            case FindHolds():
                lines.update()
                tx.answer(message, queries.find_holds(tx, message))
            case _:
                tx.set_aside(message)
    lines.update()


def _load(tx: Transaction, messages: list[Message]) -> None:
    asking: list[PermitRequest | GateTicket] = [
        request for each in messages if isinstance(each, Acquire) for request in each.requests
    ]
    asking += [each for each in messages if isinstance(each, GateTicket)]
    ids = [each.id for each in asking] + [each.id for each in messages if isinstance(each, TurnEnded)]
    tx.rows(WAITERS).load(ids)
    tx.rows(PERMITS).load(ids)
    tx.rows(LINES).load(line_key(each.rules) for each in messages if isinstance(each, GateTicket))
    keys = [rule.key for each in asking for rule in each.rules]
    keys += [nameless_key(rule.key) for each in asking for rule in each.rules if rule.from_arguments]
    keys += [key for permit in map(tx.rows(PERMITS).get, ids) if permit for key in permit.gates]
    keys += [each.subject for each in messages if isinstance(each, TimerFired)]
    tx.rows(GATES).load(keys)
