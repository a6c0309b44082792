"""Unique jobs: one for each key at a time.

A unique job is leased before it starts, and ends only once its code has stopped. So a key that is freed
when its job ends is never freed while that code runs.
"""

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import AliasRow, JobRow, KeyRow
from actorq.model.keys import UniqueKey
from actorq.model.status import ENDED
from actorq.wire.codec import decode_job
from actorq.wire.messages import Chore


def merge_away(life: Lifecycle, row: JobRow, wanted: UniqueKey) -> bool:
    """If a new job merges into another, keep nothing of it but where its id leads."""
    rival = wanted.on_duplicate == "merge" and _rival(life, life.keys.get(wanted.key or ""))
    if rival:
        life.uncreate(row)
        life.any_ended = True
        life.aliases.put(AliasRow(row.id, rival, life.now))
    return bool(rival)


def claim(life: Lifecycle, row: JobRow, wanted: UniqueKey) -> bool:
    """Returns whether the job has the key now. Otherwise it has ended, or waits."""
    name = wanted.key or ""
    held_until = wanted.window and life.now + wanted.window  # With no window, a clock that goes back must not hold it.
    if (key := life.keys.get(name)) is None:
        row.tie().key = name
        life.keys.put(KeyRow(name, row.id, held_until))
        return True
    rival = _rival(life, key) if key.job != row.id else ""
    if rival and wanted.on_duplicate != "replace":
        _give_way(life, row, rival, wanted)
        return False
    for replaced in filter(None, map(life.jobs.get, sorted({key.job, key.successor} - {row.id, ""}))):
        cancels.replace(life, replaced, row.id)
    row.tie().key = name
    key.held_until = held_until
    life.keys.put(key)
    if key.job != row.id and _is_live(life, key.job):
        key.successor = row.id
        life.park(row, "waiting", f"job {key.job}, which has its unique key, is still running")
        return False
    key.job, key.successor = row.id, ""
    return True


def job_ended(life: Lifecycle, row: JobRow) -> None:
    ties = row.tie()
    if ties.has_followers:
        for follower in life.jobs.find(holder=_following(row.id), order_by="changed_at"):
            _share_ending(life, follower, row)
    key = life.keys.get(ties.key) if ties.key else None
    if key is None or row.id not in (key.job, key.successor):
        return
    successor = life.jobs.get(key.successor) if key.successor else None
    key.successor = ""
    if successor is not None and successor.state not in ENDED and key.job == row.id:
        key.job = successor.id
        life.schedule(successor, decode_job(successor.job).due_at)
    life.keys.put(key)
    free_if_due(life, key.key)


def free_if_due(life: Lifecycle, name: str) -> None:
    key = life.keys.get(name)
    if key is None or _is_live(life, key.job):
        return
    if key.held_until > life.now:
        life.step.set_timer(f"key {name}", key.held_until, Chore("key", name))
    else:
        life.keys.delete(name)


def _rival(life: Lifecycle, key: KeyRow | None) -> str:
    """The job that a new one would duplicate. One that is being cancelled will not do the work, so it is none."""
    if key is None:
        return ""
    newest = key.successor or key.job
    row = life.jobs.get(newest)
    will_run = row is not None and row.state not in ENDED and not row.tie().doom
    return newest if will_run or key.held_until > life.now else ""


def _give_way(life: Lifecycle, row: JobRow, rival_id: str, wanted: UniqueKey) -> None:
    """A job that others already count on cannot merge away, so it follows its rival and ends as that does."""
    row.tie().duplicate = True
    rival = life.jobs.get(rival_id)
    if wanted.on_duplicate == "drop" or rival is None:
        life.end(row, "discarded", f"dropped as a duplicate of job {rival_id}")
    elif rival.state in ENDED:
        _share_ending(life, row, rival)
    else:
        rival.tie().has_followers = True
        life.jobs.put(rival)
        life.park(row, "waiting", f"merged into job {rival_id}", holder=_following(rival_id))


def _share_ending(life: Lifecycle, follower: JobRow, leader: JobRow) -> None:
    follower.result, follower.error = leader.result, leader.error
    life.end(follower, leader.state, f"merged into job {leader.id}")


def _is_live(life: Lifecycle, job_id: str) -> bool:
    row = life.jobs.get(job_id)
    return row is not None and row.state not in ENDED


def _following(job_id: str) -> str:
    return f"job {job_id}"
