"""The coordinator in a driver, with the test playing the workers and the dispatcher."""

import itertools

import msgspec

from actorq import GateStatus
from actorq.actors.coordinator import coordinator
from actorq.wire.addresses import DISPATCHER
from actorq.wire.gates import Acquire, GateTicket, ListGates, Permit, PermitRequest, TurnEnded
from actorq.wire.messages import Wake
from tests.support.driver import Driver


class Gatehouse(Driver):
    """Jobs are numbers, which are also their places in line. Each message is delivered `copies` times."""

    def __init__(self, copies=1):
        super().__init__(coordinator())
        self.turns = {}
        self.wakes = 0
        self._copies = copies
        self._rules = {}
        self._refs = map(str, itertools.count())

    def deliver(self, *messages):
        self.step(*messages * self._copies)

    def request(self, job, *gates, lead=0.0):
        rules = self._rules[job] = [gate.rule for gate in gates] or self._rules[job]
        return Acquire(
            "worker", next(self._refs), [PermitRequest(str(job), self.turns.setdefault(job, 1), rules, lead)]
        )

    def acquire(self, job, *gates, lead=0.0):
        """The job's permit; or None, and then it waits. A job that has asked before need not name its gates."""
        self.deliver(request := self.request(job, *gates, lead=lead))
        [permit] = msgspec.msgpack.decode(self.answers.pop(request.ref), type=list[Permit])
        if not permit.refused_by:
            return permit
        self.end(job)
        self.deliver(GateTicket(str(job), self.turns[job], job, self._rules[job]))
        return None

    def end(self, job, *signals):
        self.deliver(ended := TurnEnded(str(job), self.turns[job], signals, None, int(next(self._refs)), self.now))
        self.turns[job] += 1
        return ended

    def woken(self):
        """The jobs that were woken since the last call."""
        wakes = [each for each in self.take(DISPATCHER) if type(each) is Wake]
        self.wakes += len(wakes)
        return [int(wake.id) for wake in wakes if wake.turn == self.turns[int(wake.id)]]

    def status(self):
        return {gate.name: gate for gate in self.ask(ListGates, list[GateStatus], start="", limit=1000)}
