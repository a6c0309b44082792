"""Answers about gates, and about what holds a waiting job."""

from actorq.actors.coordinator.line import NAMELESS
from actorq.actors.coordinator.tables import GATES, LINES, WAITERS, GateRow
from actorq.model.gates import GateStatus, held_by
from actorq.model.paging import Listing, read_page
from actorq.wire.gates import FindHolds, Hold
from actorq.wire.listings import RankGates
from actorq.wire.transaction import Transaction


def rank_gates(tx: Transaction, question: RankGates) -> Listing[GateStatus]:
    def describe(gate: GateRow) -> GateStatus | None:
        is_listed = not gate.key.startswith(NAMELESS) and question.page.matches(gate.key)
        return gate.limit.status(tx.now, gate.waiting) if is_listed else None

    return read_page(tx.rows(GATES), question.page, describe)


def find_holds(tx: Transaction, question: FindHolds) -> dict[str, Hold]:
    waiters = [each for each in tx.rows(WAITERS).get_many(question.ids) if each.line]
    lines = tx.rows(LINES).get_many(list({each.line or "" for each in waiters}))
    gates, holds = tx.rows(GATES), dict[str | None, Hold]()
    gates.load(rule.key for line in lines for rule in line.rules)
    for line in lines:
        full = [rule for rule in line.rules if (gate := gates.get(rule.key)) and gate.limit.room(tx.now) <= 0]
        rules = sorted(full or (rule for rule in line.rules if rule.key == line.gate), key=lambda rule: rule.kind)
        holds[line.key] = Hold(line.gate, held_by(rules))
    return {each.id: holds[each.line] for each in waiters if each.line in holds}
