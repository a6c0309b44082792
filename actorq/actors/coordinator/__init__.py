"""The coordinator keeps the gates: rate limits, concurrency limits and circuit breakers."""

from actorq.actors.coordinator import permits
from actorq.actors.coordinator.line import Lines, line_key
from actorq.actors.coordinator.tables import GATES, LINES, PERMITS, TABLES, WAITERS
from actorq.wire.addresses import COORDINATOR
from actorq.wire.gates import Acquire, GateTicket, ListGates, TurnEnded, Wish
from actorq.wire.messages import Chore, Message
from actorq.wire.step import Actor, Step


def coordinator() -> Actor:
    return Actor(COORDINATOR, decide, TABLES, __name__)


def decide(step: Step, messages: list[Message]) -> None:
    lines = Lines(step)
    _load(step, messages)
    for message in messages:
        match message:
            case TurnEnded():
                permits.end_turn(step, lines, message)
                step.trace(message.trace, "release", message.id)
            case GateTicket():
                held = step.rows(PERMITS).get(message.id)
                if held is None or held.turn < message.turn:
                    lines.join(message)
                    step.trace(message.trace, "wait", message.id)
            case Acquire():
                request = f"{message.reply_to} {message.ref}"
                granted = [permits.acquire(step, lines, wish, request) for wish in message.wishes]
                step.answer(message, granted)
            case Chore(name="gate"):
                lines.known_gate(message.subject)
            case Chore(name="audit"):
                permits.audit(step)
            case ListGates():
                lines.update()
                gates = step.rows(GATES).find_from(message.start, message.limit)
                step.answer(message, [gate.limit.status(step.now, gate.waiting) for gate in gates])
            case _:
                step.set_aside(message)
    lines.update()


def _load(step: Step, messages: list[Message]) -> None:
    asking: list[Wish | GateTicket] = [wish for each in messages if isinstance(each, Acquire) for wish in each.wishes]
    asking += [each for each in messages if isinstance(each, GateTicket)]
    ids = [each.id for each in asking] + [each.id for each in messages if isinstance(each, TurnEnded)]
    step.rows(WAITERS).load(ids)
    step.rows(PERMITS).load(ids)
    step.rows(LINES).load(line_key(each.rules) for each in messages if isinstance(each, GateTicket))
    keys = [rule.key for each in asking for rule in each.rules]
    keys += [key for permit in map(step.rows(PERMITS).get, ids) if permit for key in permit.gates]
    keys += [each.subject for each in messages if isinstance(each, Chore)]
    step.rows(GATES).load(keys)
