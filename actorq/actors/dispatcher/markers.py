"""Finds out that the copies of cancelled jobs are gone from a queue, as after a purge in the broker.

A queue keeps its order. So once a marker that was sent behind the copies has come out, none of them is left in it.
"""

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.ledger import MARKER_TASK, Ledger
from actorq.actors.dispatcher.timers import MarkerPassed, SendMarker
from actorq.model.envelope import Envelope
from actorq.model.tables import join_key
from actorq.wire.addresses import raw_queue, work_queue
from actorq.wire.codec import encode
from actorq.wire.messages import Turn


def send(ledger: Ledger, lane: str) -> None:
    """Ever less often, since markers pile up in a queue that nobody reads."""
    for oldest in ledger.outstanding.find(lane=lane, order_by="number", limit=1):
        kind, queue = lane.split("\n")
        waited = ledger.now - oldest.since
        if ledger.now >= oldest.since + cancels.FIRST_MARKER:
            marker = Envelope(join_key(lane, next(ledger.tx.numbers)), MARKER_TASK, queue, b"{}", ledger.now)
            ledger.tx.send(
                (raw_queue if kind == "raw" else work_queue)(queue), Turn(encode(marker), start_mode="claim")
            )
        SendMarker(lane).set(ledger.tx, ledger.now + max(waited, cancels.FIRST_MARKER))


def came_out(ledger: Ledger, marker: str) -> None:
    lane, _, number = marker.rpartition("\n")
    page = ledger.outstanding.find(lane=lane, order_by="number", until=int(number), limit=cancels.PAGE)
    gone = [turn for turn in page if turn.holder is None]
    for turn in gone:
        cancels.heard_of(ledger, turn)
    if gone:
        MarkerPassed(marker).set(ledger.tx, ledger.now)
