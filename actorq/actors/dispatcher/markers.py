"""Finds out that the copies of cancelled jobs are gone from a queue, as after a purge in the broker.

A queue keeps its order. So once a marker that was sent behind the copies has come out, none of them is left in it.
"""

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.ledger import MARKER_TASK, Ledger
from actorq.actors.dispatcher.timers import MarkerPassed, SendMarker
from actorq.model.envelope import Envelope
from actorq.model.tables import join_key
from actorq.wire.addresses import Address, address_from_key
from actorq.wire.codec import encode
from actorq.wire.messages import Turn


def send(ledger: Ledger, address: str) -> None:
    """Ever less often, since markers pile up in a queue that nobody reads."""
    for oldest in ledger.outstanding.find(lane=address, order_by="number", limit=1):
        waited = ledger.now - oldest.since
        if ledger.now >= oldest.since + cancels.FIRST_MARKER:
            send_one(ledger, address_from_key(address))
        SendMarker(address).set(ledger.tx, ledger.now + max(waited, cancels.FIRST_MARKER))


def send_one(ledger: Ledger, address: Address) -> None:
    """A worker must claim it, and that is how the ledger hears that it has come out."""
    marker = Envelope(join_key(*address, next(ledger.tx.numbers)), MARKER_TASK, address.name, b"{}", ledger.now)
    ledger.tx.send(address, Turn(encode(marker), start_mode="claim"))


def came_out(ledger: Ledger, marker: str) -> None:
    address, _, number = marker.rpartition("\n")
    page = ledger.outstanding.find(lane=address, order_by="number", until=int(number), limit=cancels.PAGE)
    gone = [turn for turn in page if turn.holder is None]
    for turn in gone:
        cancels.heard_of(ledger, turn)
    if gone:
        MarkerPassed(marker).set(ledger.tx, ledger.now)
