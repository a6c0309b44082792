"""Unique jobs: one for each key at a time.

A unique job is leased before it starts, and ends only once its code has stopped. So a key that is freed
when its job ends is never freed while that code runs.
"""

from typing import cast

from actorq.actors.dispatcher import cancels, watchers
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import AliasRow, JobRow, KeyRow
from actorq.actors.dispatcher.timers import FreeKey
from actorq.actors.dispatcher.waits import ForOriginal, ForUniqueKey
from actorq.model.endings import Ending
from actorq.model.keys import UniqueKey
from actorq.model.status import ENDED
from actorq.wire.codec import decode_job


def merge_away(ledger: Ledger, row: JobRow, wanted: UniqueKey, parent: str) -> bool:
    """If a new job merges into another, keep nothing of it but where its id leads."""
    rival = wanted.on_duplicate == "merge" and _rival(ledger, ledger.keys.get(wanted.key or ""), wanted, parent)
    if rival:
        ledger.uncreate(row)
        ledger.any_ended = True
        ledger.aliases.put(AliasRow(row.id, rival, ledger.now))
        if row.watchers and (original := ledger.jobs.get(rival)):  # It came by name, and waited to be routed.
            _pass_on_watchers(ledger, row, original)
    return bool(rival)


def claim(ledger: Ledger, row: JobRow, wanted: UniqueKey, parent: str) -> bool:
    """Returns whether the job has the key now. Otherwise it has ended, or waits."""
    name = wanted.key or ""
    # With no window, a clock that goes back must not hold it.
    held_until = wanted.window and ledger.now + wanted.window
    if (key := ledger.keys.get(name)) is None:
        row.ensure_extras().key = name
        ledger.keys.put(KeyRow(name, row.id, held_until))
        return True
    rival = _rival(ledger, key, wanted, parent) if key.job != row.id else ""
    if rival and wanted.on_duplicate != "replace":
        _give_way(ledger, row, rival, wanted)
        return False
    if wanted.on_duplicate == "replace":
        # A job that enqueues its own successor goes on, with its retries.
        spared = {row.id, "", parent if parent == key.job else ""}
        for replaced in filter(None, map(ledger.jobs.get, sorted({key.job, key.successor} - spared))):
            cancels.replace(ledger, replaced, row.id)
    row.ensure_extras().key = name
    key.held_until = held_until
    ledger.keys.put(key)
    if key.job != row.id and _is_live(ledger, key.job):
        key.successor = row.id
        ledger.park(row, ForUniqueKey(name), f"job {key.job}, which has its unique key, is still running")
        return False
    key.job, key.successor = row.id, ""
    return True


def job_ended(ledger: Ledger, row: JobRow) -> None:
    extras = row.ensure_extras()
    if extras.has_followers:
        for follower in ledger.waiting_for(ForOriginal(row.id)):
            _share_ending(ledger, follower, row)
    key = ledger.keys.get(extras.key) if extras.key else None
    if key is None or row.id not in (key.job, key.successor):
        return
    successor = ledger.jobs.get(key.successor) if key.successor else None
    key.successor = ""
    if successor is not None and successor.state not in ENDED and key.job == row.id:
        key.job = successor.id
        ledger.schedule(successor, decode_job(successor.job).due_at)
    ledger.keys.put(key)
    free_if_due(ledger, key.key)


def free_if_due(ledger: Ledger, name: str) -> None:
    key = ledger.keys.get(name)
    if key is None or _is_live(ledger, key.job):
        return
    if key.held_until > ledger.now:
        FreeKey(name).set(ledger.tx, key.held_until)
    else:
        ledger.keys.delete(name)


def _rival(ledger: Ledger, key: KeyRow | None, wanted: UniqueKey, parent: str) -> str:
    """The job that a new one would duplicate, if any.

    That is never the new job's own parent, nor a job that is being cancelled, since neither will do its work.
    """
    if key is None or (key.job == parent and not key.successor):
        return ""
    newest = key.successor or key.job
    row = ledger.jobs.get(newest)
    will_run = row is not None and row.state not in ENDED and not row.ensure_extras().cancel_reason
    if wanted.follow:
        # A job that is leased may have started since its worker's last report.
        has_started = row is not None and not key.successor and (row.attempt > 0 or row.is_leased)
        return newest if will_run and not has_started else ""
    return newest if will_run or key.held_until > ledger.now else ""


def _pass_on_watchers(ledger: Ledger, duplicate: JobRow, original: JobRow) -> None:
    if original.state in ENDED:
        watchers.answer(ledger.tx, duplicate, original)
    for reply_to in duplicate.watchers:
        watchers.add(ledger.tx, original, reply_to, duplicate.id)


def _give_way(ledger: Ledger, row: JobRow, rival_id: str, wanted: UniqueKey) -> None:
    """A job that others already count on cannot merge away, so it follows its rival and ends as that does."""
    row.ensure_extras().duplicate = True
    rival = ledger.jobs.get(rival_id)
    if wanted.on_duplicate == "drop" or rival is None:
        ledger.end(row, "discarded", f"dropped as a duplicate of job {rival_id}")
    elif rival.state in ENDED:
        _share_ending(ledger, row, rival)
    else:
        if (position := row.position) is not None and position.in_line:
            ledger.lines.leave(row, position)  # It was kicked, and its rival may be behind it.
        rival.ensure_extras().has_followers = True
        ledger.jobs.put(rival)
        ledger.park(row, ForOriginal(rival_id), f"merged into job {rival_id}")


def _share_ending(ledger: Ledger, follower: JobRow, leader: JobRow) -> None:
    follower.result, follower.result_hints, follower.error = leader.result, leader.result_hints, leader.error
    ledger.end(follower, cast(Ending, leader.state), f"merged into job {leader.id}")


def _is_live(ledger: Ledger, job_id: str) -> bool:
    row = ledger.jobs.get(job_id)
    return row is not None and row.state not in ENDED
