"""An actor that is just enough to test the runtime with."""

from actorq.wire.addresses import DISPATCHER, SCHEDULER
from actorq.wire.messages import Ticket, TimerFired
from actorq.wire.transaction import Actor


def echo(tx, messages):
    """A ticket sets a timer, and a timer's message is passed on. One named "bad" then breaks the decision."""
    for message in messages:
        if isinstance(message, Ticket):
            tx.set_timer(message.id, message.due_at, TimerFired(message.id))
        else:
            tx.send(DISPATCHER, message)
            assert message.name != "bad"


ECHO = Actor(SCHEDULER, echo)
