"""Permits. Each lasts until the dispatcher says that its turn has ended, and carries a token that only rises."""

from actorq.actors.coordinator.breaker import Breaker
from actorq.actors.coordinator.line import Lines
from actorq.actors.coordinator.rate import Rate
from actorq.actors.coordinator.tables import HEARD, PERMITS, HeardRow, PermitRow
from actorq.wire.addresses import DISPATCHER
from actorq.wire.gates import Audit, Permit, PermitRequest, TurnEnded
from actorq.wire.messages import TimerFired
from actorq.wire.transaction import Transaction

AUDIT = TimerFired("audit")
FIRST_AUDIT = 5.0
LONGEST_BETWEEN_AUDITS = 300.0
AUDITS_PER_TRANSACTION = 2000


def acquire(tx: Transaction, lines: Lines, request: PermitRequest, question: str) -> Permit:
    permits, now = tx.rows(PERMITS), tx.now
    if held := permits.get(request.id):
        if held.turn > request.turn:
            return Permit(refused_by=(request.rules[0].key,))
        if held.request == question:
            return Permit(held.token, now, held.start_at - now)
        if held.turn < request.turn:
            _release(tx, lines, held)
            held = None
    lines.arrive(request)
    gates = [lines.gate(rule, request.id) for rule in request.rules]
    keys = [gate.key for gate in gates]
    if held:
        # The turn keeps what it has even if it is refused now: this may be an old request, and the job running.
        gates = [gate for gate in gates if not gate.limit.is_held_by(request.id)]
        keys = list(dict.fromkeys(held.gates + keys))
    # Only a first turn is a newcomer. A woken job keeps its right to pass the line, however long it took to come.
    has_waited = request.turn > 1 or held is not None
    if refusing := [gate.key for gate in gates if not lines.admits(gate, request.lead, has_waited=has_waited)]:
        return Permit(refused_by=tuple(refusing))
    start = max([gate.limit.earliest_start(now) for gate in gates if isinstance(gate.limit, Rate)], default=now)
    for gate in gates:
        # Counted at the last moment at which it may start, so that the rate holds for any moment before.
        gate.limit.take(request.id, max(start, now + request.lead))
    token = next(tx.numbers)
    permits.put(PermitRow(request.id, request.turn, keys, token, question, start, start + FIRST_AUDIT))
    tx.set_timer(AUDIT.name, start + FIRST_AUDIT, AUDIT)
    return Permit(token, now, start - now)


def end_turn(tx: Transaction, lines: Lines, ended: TurnEnded) -> None:
    for rule, healthy in ended.signals if ended.signals and _is_news(tx, ended) else ():
        breaker = lines.gate(rule, ended.id).limit
        if isinstance(breaker, Breaker):
            breaker.record(ended.id, healthy, tx.now)
    lines.leave(ended.id, ended.turn)
    if (held := tx.rows(PERMITS).get(ended.id)) and held.turn <= ended.turn:
        _release(tx, lines, held)


def audit(tx: Transaction) -> None:
    """Ask after permits that have been out for a while, less often as they age.

    A request can arrive after the message that its turn has ended, and nothing else would return that permit.
    """
    permits = tx.rows(PERMITS)
    for permit in permits.find(order_by="audit_at", until=tx.now, limit=AUDITS_PER_TRANSACTION):
        tx.send(DISPATCHER, Audit(permit.id, permit.turn))
        permit.audit_at = tx.now + min(max(tx.now - permit.start_at, FIRST_AUDIT), LONGEST_BETWEEN_AUDITS)
        permits.put(permit)
    for permit in permits.find(order_by="audit_at", limit=1):
        tx.set_timer(AUDIT.name, permit.audit_at, AUDIT)


def _is_news(tx: Transaction, ended: TurnEnded) -> bool:
    """Either will do: numbers start again in a new store, and a clock can be set back."""
    last = tx.rows(HEARD).get(DISPATCHER.name)
    if last is not None and ended.number <= last.number and ended.sent_at <= last.sent_at:
        return False
    tx.rows(HEARD).put(HeardRow(DISPATCHER.name, ended.number, ended.sent_at))
    return True


def _release(tx: Transaction, lines: Lines, permit: PermitRow) -> None:
    tx.rows(PERMITS).delete(permit.id)
    for gate in filter(None, map(lines.known_gate, permit.gates)):
        gate.limit.release(permit.id)
        lines.note_use(gate, permit.id)
