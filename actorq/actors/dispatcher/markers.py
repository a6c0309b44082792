"""Finds out that the copies of cancelled jobs are gone from a queue, as after a purge in the broker.

A queue keeps its order. So once a marker that was sent behind the copies has come out, none of them is left in it.
"""

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.lifecycle import MARKER_TASK, Lifecycle
from actorq.model.envelope import Envelope
from actorq.model.tables import join_key
from actorq.wire.addresses import raw_queue, work_queue
from actorq.wire.codec import encode
from actorq.wire.messages import Chore, Turn


def send(life: Lifecycle, lane: str) -> None:
    """Ever less often, since markers pile up in a queue that nobody reads."""
    for oldest in life.outstanding.find(lane=lane, order_by="number", limit=1):
        kind, queue = lane.split("\n")
        waited = life.now - oldest.since
        if life.now >= oldest.since + cancels.FIRST_MARKER:
            marker = Envelope(join_key(lane, next(life.step.numbers)), MARKER_TASK, queue, b"{}", life.now)
            life.step.send((raw_queue if kind == "raw" else work_queue)(queue), Turn(encode(marker), care="claim"))
        life.step.set_timer(lane, life.now + max(waited, cancels.FIRST_MARKER), Chore("mark", lane))


def came_out(life: Lifecycle, marker: str) -> None:
    lane, _, number = marker.rpartition("\n")
    page = life.outstanding.find(lane=lane, order_by="number", until=int(number), limit=cancels.PAGE)
    gone = [turn for turn in page if turn.holder is None]
    for turn in gone:
        cancels.heard_of(life, turn)
    if gone:
        life.step.set_timer(marker, life.now, Chore("marker", marker))
