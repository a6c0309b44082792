"""Sends jobs from a backlog to the broker, only just before workers need them.

Whatever is in the broker can no longer be overtaken. So each backlog keeps a short window there: a job for each free
slot, and as many more as will start in the next moment.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

from actorq.actors.dispatcher import gates
from actorq.actors.dispatcher.backlogs import backlog_key
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import WORKERS, BacklogRow, JobRow
from actorq.actors.dispatcher.timers import AdvanceLine, Refill
from actorq.actors.dispatcher.turns import start_mode_for
from actorq.actors.dispatcher.waits import ForLine
from actorq.model.tables import join_key
from actorq.wire.addresses import TAGS, feed_topic, low_queue, ranked_queue
from actorq.wire.placement import QueueInUse

# Seconds of work that the window holds, going by how long jobs take.
LOOKAHEAD = 0.1
# It holds no more than have ended in about this long, since the slots may be short of CPU or busy with other jobs.
RATE_MEMORY = 0.5
MOST_AHEAD = 4096
# Jobs that take less than this share parcels, and the next few of a line go out with its head.
SHORT_JOB = 0.005
MOST_FOLLOWERS = 127
# While a broker queue is in use, workers are told so this often, for those that are new or missed it.
ANNOUNCE_INTERVAL = 0.9


def size(backlog: BacklogRow, slots: int, running: int) -> int:
    """How many jobs may be out and not yet running. Never none, so that there is one for whoever comes to take it."""
    ahead = min(LOOKAHEAD * slots / max(backlog.usual_seconds, 1e-6), backlog.lately_ended, MOST_AHEAD)
    return max(slots - running, 0) + int(ahead) + 1


def advance_lines(ledger: Ledger) -> None:
    """Send out the new heads. Each may prove to be cancelled and bring on the next, so this is done by the page."""
    advanced = ledger.lines.advanced
    for key in ledger.tx.page(iter(lambda: advanced.popitem()[0] if advanced else None, None)):
        line = ledger.lines.rows.get(key)
        if line is not None and (head := ledger.jobs.get(line.head)) is not None and head.holder == ForLine.prefix:
            ledger.send_out(head)
    while advanced:
        AdvanceLine(advanced.popitem()[0]).set(ledger.tx, ledger.now)


def refill(ledger: Ledger) -> None:
    """Top up the window of each backlog that has changed, and store it."""
    backlogs = ledger.backlogs
    _note_durations(ledger)
    ledger.save_counts()
    slots: defaultdict[str, int] = defaultdict(int)
    for worker in ledger.tx.rows(WORKERS).find():
        for name in worker.queues:
            slots[name] += worker.concurrency
    for backlog in list(backlogs.changed.values()):
        if (low := backlogs.rows.get(join_key(*low_queue(backlog.address.name)))) and low.held:
            backlogs.get(low.key)
    for key in sorted(backlogs.changed, reverse=True):  # Each ranked queue comes before its low one.
        backlog = backlogs.changed[key]
        _fade(backlog, ledger.now)
        if not _must_yield(ledger, backlog):
            queue = ledger.queues.get(backlog.address.name)
            running = queue.kept.get("running", 0) if queue else 0
            _fill(ledger, backlog, size(backlog, slots[backlog.address.name], running))
        if backlog.sent and abs(ledger.now - backlog.announced_at) >= ANNOUNCE_INTERVAL:
            backlog.announced_at = ledger.now
            ledger.tx.send(feed_topic(TAGS), QueueInUse(backlog.address))
        backlogs.rows.put(backlog)
    backlogs.changed.clear()
    backlogs.by_job.clear()


def _note_durations(ledger: Ledger) -> None:
    by_job, durations = ledger.backlogs.by_job, defaultdict[str, list[float]](list)
    for verdict in ledger.attempts:
        if key := by_job.get(verdict.id):
            durations[key].append(max(verdict.ended_at - verdict.started_at, 0.0))
    for key, seconds in durations.items():
        backlog = ledger.backlogs.get(key)
        _fade(backlog, ledger.now)
        backlog.lately_ended += len(seconds)
        if backlog.usual_seconds < math.inf:
            seconds.append(backlog.usual_seconds)  # All earlier jobs count as one.
        backlog.usual_seconds = sum(seconds) / len(seconds)


def _fade(backlog: BacklogRow, now: float) -> None:
    backlog.lately_ended *= math.exp(min(backlog.refilled_at - now, 0) / RATE_MEMORY)
    backlog.refilled_at = now


def _must_yield(ledger: Ledger, backlog: BacklogRow) -> bool:
    """Workers let jobs of a negative priority wait for plain ones, but cannot see those that the ledger holds."""
    ranked = ledger.backlogs.rows.get(join_key(*ranked_queue(backlog.address.name)))
    return backlog.address.kind == "low" and ranked is not None and bool(ranked.held)


def _fill(ledger: Ledger, backlog: BacklogRow, window: int) -> None:
    """Less urgent jobs that are out already take no room from more urgent ones, which pass them in the worker."""
    spread = backlog.usual_seconds >= SHORT_JOB
    # The heads share out, for their followers, the room that no other job needs.
    held = sum(backlog.held.values())
    share = 0 if spread or not held else min(max(window - len(backlog.sent) - held, 0) // held, MOST_FOLLOWERS)
    for row in (page := ledger.tx.page(_next_jobs(ledger, backlog, window, share))):
        assert row.position is not None
        backlog.clocks[row.position.placement.priority or 0] = row.position.time
        if not (ledger.cancel_if_covered(row) or gates.join_if_crowded(ledger, row)):
            ledger.publish(row, spread=spread)
            # A durable function is likely to wait again, and its followers would only be handed back.
            if share and row.position.next and not row.ensure_extras().steps:
                _send_followers(ledger, backlog, row, share)
    if page.is_full:
        Refill(backlog.key).set(ledger.tx, ledger.now)


def _next_jobs(ledger: Ledger, backlog: BacklogRow, window: int, followers: int) -> Iterator[JobRow]:
    """The jobs that there is room for, in order. The caller must move each on, and may send its `followers`."""
    at_once = 0
    while backlog.held:
        priority = max(backlog.held)
        room = window - sum(sent is not None and sent >= priority for sent, _ in backlog.sent.values())
        if room <= 0:
            return
        # Jobs that go to a gate's line leave the room free, so each read that did not fill it is larger.
        at_once = min(max(room, 2 * at_once), MOST_AHEAD, backlog.held[priority])
        rows = ledger.backlogs.first(backlog, priority, at_once)
        if followers and isinstance(rows, list):
            ledger.lines.load_behind(rows, followers)
        for row in rows:
            yield row
            if (room := room - (row.id in backlog.sent)) <= 0:
                break


def _send_followers(ledger: Ledger, backlog: BacklogRow, head: JobRow, count: int) -> None:
    """A round trip for each job would slow a busy line. The worker starts each once the last one's end is confirmed."""
    last = head
    for _ in range(count):
        row = ledger.jobs.get(last.position.next) if last.position and last.position.next else None
        if row is None or row.position is None or row.holder != ForLine.prefix or start_mode_for(row) != "none":
            return
        if backlog_key(row.queue, row.position.placement) != backlog.key or ledger.covering(row) is not None:
            return
        ledger.publish(row, after=last.id)
        last = row
