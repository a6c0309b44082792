"""Gates and their waiting lines. Only as many jobs are woken as there is room for, so N waiters cost N wakes."""

import math

import msgspec

from actorq.actors.coordinator import places
from actorq.actors.coordinator.breaker import Breaker
from actorq.actors.coordinator.concurrency import Concurrency
from actorq.actors.coordinator.rate import Rate
from actorq.actors.coordinator.tables import (
    GATES,
    LAST_USES,
    LINES,
    WAITERS,
    GateRow,
    LastUseRow,
    Limit,
    LineRow,
    WaiterRow,
)
from actorq.model.gates import ConcurrencyRule, RateRule, Rule
from actorq.model.keys import digest
from actorq.wire.addresses import DISPATCHER
from actorq.wire.feed import FeedEntry
from actorq.wire.gates import GateTicket, PermitRequest
from actorq.wire.messages import TimerFired, Wake
from actorq.wire.transaction import Transaction

# How long room is kept for a woken job, which may be behind a backlog, before the next is woken.
WAKE_LIFETIME = 5.0
MOST_WOKEN = 2000
# Starts the key of a gate whose name was purged. It sorts after every other.
NAMELESS = "~"


class Lines:
    """Jobs that need the same gates form one line, which stands at a gate that has no room for it.

    A line moves from gate to gate as a whole, and wakes a job only when all its gates have room.
    """

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._gates = tx.rows(GATES)
        self._lines = tx.rows(LINES)
        self._waiters = tx.rows(WAITERS)
        self._touched: dict[str, GateRow] = {}

    def gate(self, rule: Rule, job_id: str) -> GateRow:
        gate = self._any_gate(rule)
        gate.limit.rule = rule  # The key holds the kind, so the two match.
        self.note_use(gate, job_id)
        return gate

    def note_use(self, gate: GateRow, job_id: str) -> None:
        if gate.limit.rule.from_arguments:
            self._tx.rows(LAST_USES).put(LastUseRow(gate.key, job_id))

    def purge(self, job_id: str) -> None:
        """Erase the names of the gates that this job was the last to use. Their state stays, so the limits hold."""
        tx = self._tx
        tx.erased = True
        for use in tx.rows(LAST_USES).find(job=job_id):
            gate = self.known_gate(use.gate)
            if gate is None or gate.waiting or gate.woken or gate.limit.idle_at() == math.inf:
                continue  # Other jobs are using it.
            if gate.in_feed:
                tx.remove_entry(gate.key)
            self._delete(self._touched.pop(gate.key))
            key, limit = nameless_key(gate.key), gate.limit
            limit.rule = msgspec.structs.replace(limit.rule, name="", from_arguments=False)
            self._touched[key] = GateRow(key, limit, 0, {})

    def known_gate(self, key: str) -> GateRow | None:
        gate = self._touched.get(key)
        if gate is None and (gate := self._gates.get(key)) is not None:
            self._touched[key] = gate
        return gate

    def admits(self, gate: GateRow, lead: float, *, has_waited: bool) -> bool:
        now = self._tx.now + (lead if isinstance(gate.limit, Rate) else 0)
        ahead = 0 if has_waited or gate.limit.is_open_to_all(now) else len(gate.woken) + gate.waiting
        return gate.limit.room(now) > ahead

    def join(self, ticket: GateTicket) -> None:
        known = self._waiters.get(ticket.id)
        if known is not None and known.turn >= ticket.turn:
            return
        self.leave(ticket.id, ticket.turn)
        if not ticket.rules:  # It waited only for the coordinator to be back.
            self._tx.send(DISPATCHER, Wake(ticket.id, ticket.turn))
            return
        gates = [self.gate(rule, ticket.id) for rule in ticket.rules]
        keys, key = [gate.key for gate in gates], line_key(ticket.rules)
        # Tenants take turns at the gate that holds up the most jobs.
        place, tenant = places.assign(self._tx, max(gates, key=lambda gate: gate.waiting), ticket)
        line = self._lines.get(key) or LineRow(key, ticket.rules, keys[0], place)
        line.rules, line.place = ticket.rules, min(line.place, place)
        self._resize(line, 1)
        self._waiters.put(WaiterRow(ticket.id, ticket.turn, keys, key, place, tenant))

    def arrive(self, request: PermitRequest) -> None:
        """The job asks for its permit, which shows a rate limit how early it must wake the next ones."""
        if waiter := self._waiters.get(request.id):
            for gate in filter(None, map(self.known_gate, waiter.gates)):
                if isinstance(gate.limit, Rate) and request.id in gate.woken:
                    gate.limit.note_lag(self._tx.now - gate.woken[request.id] + request.lead)
            self.leave(request.id, request.turn)

    def leave(self, job_id: str, turn: int) -> None:
        """Forget the job's wait, up to this turn."""
        waiter = self._waiters.get(job_id)
        if waiter is None or waiter.turn > turn:
            return
        self._waiters.delete(job_id)
        places.give_up(self._tx, waiter)
        if waiter.line is not None and (line := self._lines.get(waiter.line)):
            self._resize(line, -1)
        for gate in filter(None, map(self.known_gate, waiter.gates)):
            gate.woken.pop(job_id, None)
            self.note_use(gate, job_id)

    def update(self) -> None:
        """Bring each gate that was touched up to date: wake, tell the workers, and store or forget it."""
        for gate in list(self._touched.values()):
            self._expire_wakes(gate)
        for gate in list(self._touched.values()):
            self._serve(gate)
        touched, self._touched = self._touched, {}
        for gate in touched.values():
            self._store(gate)

    def _any_gate(self, rule: Rule) -> GateRow:
        key = rule.key
        if (gate := self.known_gate(key)) is None:
            gate = self._touched[key] = GateRow(key, _new_limit(rule), 0, {})
            if rule.from_arguments and (nameless := self.known_gate(nameless_key(key))):
                self._delete(self._touched.pop(nameless.key))
                gate.limit = nameless.limit
                gate.limit.rule = rule
        return gate

    def _delete(self, gate: GateRow) -> None:
        self._gates.delete(gate.key)
        if gate.limit.rule.from_arguments:
            self._tx.rows(LAST_USES).delete(gate.key)
            self._tx.cancel_timer(gate.key)

    def _spare(self, gate: GateRow) -> int:
        return min(gate.limit.room(self._tx.now), MOST_WOKEN) - len(gate.woken)

    def _resize(self, line: LineRow, change: int) -> None:
        line.waiting += change
        if gate := self.known_gate(line.gate):
            gate.waiting += change
        if line.waiting:
            self._lines.put(line)
        else:
            self._lines.delete(line.key)

    def _expire_wakes(self, gate: GateRow) -> None:
        for job_id in [job_id for job_id, since in gate.woken.items() if since + WAKE_LIFETIME <= self._tx.now]:
            del gate.woken[job_id]
            if (waiter := self._waiters.get(job_id)) and waiter.line is None:
                self.leave(job_id, waiter.turn)

    def _serve(self, gate: GateRow) -> None:
        while gate.waiting and (spare := self._spare(gate)) > 0:
            lines = self._lines.find(gate=gate.key, order_by="place", limit=spare + 1)
            # A line wakes many jobs at once, but none of a lower priority than another line's, and with tenants no
            # more than its share.
            until = places.last_of_priority(lines[0].place)
            share = math.ceil(spare / len(lines)) if gate.last_fair else spare
            for line in [each for each in lines if each.place <= until]:
                if self._spare(gate) <= 0:
                    return
                gates = [self._any_gate(rule) for rule in line.rules]
                tightest = min(gates, key=self._spare)
                if (count := self._spare(tightest)) > 0:
                    self._wake(line, gates, min(count, share), until)
                else:
                    gate.waiting -= line.waiting
                    tightest.waiting += line.waiting
                    line.gate = tightest.key
                    self._lines.put(line)

    def _wake(self, line: LineRow, gates: list[GateRow], count: int, until: int) -> None:
        first = self._waiters.find(line=line.key, order_by="place", limit=count + 1)
        woken = [waiter for waiter in first[:count] if waiter.place <= until]
        for waiter in woken:
            waiter.line = None
            places.give_up(self._tx, waiter)
            self._waiters.put(waiter)
            for gate in gates:
                gate.woken[waiter.id] = self._tx.now
                places.advance(gate, waiter.place)
            self._tx.send(DISPATCHER, Wake(waiter.id, waiter.turn, waiter.place))
        line.place = first[min(len(woken), len(first) - 1)].place
        self._resize(line, -len(woken))

    def _store(self, gate: GateRow) -> None:
        tx = self._tx
        idle_at = math.inf if gate.waiting or gate.woken else gate.limit.idle_at()
        unused = idle_at <= tx.now
        if not (gate.waiting or gate.woken):
            gate.clocks, gate.last_fair = {}, {}
        tripped = isinstance(gate.limit, Breaker) and not unused and gate.limit.state(tx.now) != "closed"
        tripped &= not gate.key.startswith(NAMELESS)
        if tripped and not gate.in_feed:
            tx.add_entry(FeedEntry(gate.key, "breaker", gate.limit.rule.name))
        elif gate.in_feed and not tripped:
            tx.remove_entry(gate.key)
        gate.in_feed = tripped
        if unused:
            self._delete(gate)
            return
        self._gates.put(gate)
        more_room_at = gate.limit.more_room_at(tx.now) if gate.waiting or tripped else math.inf
        expiry = min(gate.woken.values(), default=math.inf) + WAKE_LIFETIME
        if (look_again_at := min(idle_at, more_room_at, expiry)) < math.inf:
            tx.set_timer(gate.key, look_again_at, TimerFired("gate", gate.key))


def nameless_key(key: str) -> str:
    return NAMELESS + digest(key.encode())


def line_key(rules: list[Rule]) -> str:
    return repr(sorted(rule.key for rule in rules))


def _new_limit(rule: Rule) -> Limit:
    if isinstance(rule, RateRule):
        return Rate(rule)
    return Concurrency(rule) if isinstance(rule, ConcurrencyRule) else Breaker(rule)
