"""Delays as a ladder of queues, each with one TTL, twice that of the one below.

A queue expires messages only at its head, so with a single TTL no delay can block a shorter one.
"""

from actorq.wire.addresses import DISPATCHER, rung
from actorq.wire.messages import Ticket, Wake
from actorq.wire.transaction import Transaction

# 24 days: the longest that fits a 32-bit count of milliseconds. A longer delay takes it several times.
TOP_RUNG = 2**21
# A rung must end this far ahead of the due time, so that the broker's own lateness never shows.
MARGIN = 1.0


def longest_rung(remaining: float) -> int:
    """The TTL to wait out next, or 0 when the rest is short enough for a timer."""
    room = int(min(remaining - MARGIN, TOP_RUNG))
    return 1 << (room.bit_length() - 1) if room > 0 else 0


def climb(tx: Transaction, ticket: Ticket) -> None:
    """Go by the due time alone, never by the rung a ticket came from: a policy may have shortened that."""
    remaining = ticket.due_at - tx.now
    if remaining <= 0:
        tx.send(DISPATCHER, Wake(ticket.id, ticket.turn))
        tx.trace(ticket.trace, "wake", ticket.id)
    elif seconds := longest_rung(remaining):
        tx.send(rung(seconds), ticket)
    else:
        tx.set_timer(f"{ticket.id} {ticket.turn}", ticket.due_at, ticket)
