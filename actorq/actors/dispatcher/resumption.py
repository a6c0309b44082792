"""A kick of a graph's buried step also resumes the steps that were cancelled because of it."""

from actorq.actors.dispatcher import admission, groups
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import OUTPUTS, JobRow
from actorq.model.envelope import Envelope
from actorq.model.groups import member_id, skipped_key
from actorq.model.tables import key_range
from actorq.wire.addresses import BATCHES
from actorq.wire.codec import decode_job, encode
from actorq.wire.groups import Reopen


def resume_followers(ledger: Ledger, kicked: JobRow) -> None:
    """Call this while the step is still buried. Its graph then counts it, and each of them, as not ended."""
    extras, outputs = kicked.ensure_extras(), ledger.tx.rows(OUTPUTS)
    if (member := extras.membership) is None or not (member.followed and extras.counted):
        return
    resumed = {member.index: None}
    # A step comes after all that it needs, so one pass finds those that follow from the kicked one.
    for kept in outputs.find(
        after=skipped_key(member.group, member.index), until=key_range(member.group, "skipped")[1]
    ):
        if (follower := decode_job(kept.job).membership) and not resumed.keys().isdisjoint(follower.needs):
            resumed[follower.index] = None
    followers = list(resumed)[1:]
    extras.counted = False
    ledger.tx.send(BATCHES, Reopen(member.group, member.index, followers, next(ledger.tx.numbers)))
    for index in followers:
        if kept_job := outputs.get(key := skipped_key(member.group, index)):
            outputs.delete(key)
            _wait_again(ledger, member_id(member.group, index), decode_job(kept_job.job))


def _wait_again(ledger: Ledger, job_id: str, job: Envelope) -> None:
    """As for the kicked step, its deadline and earlier cancels no longer apply."""
    assert job.membership is not None
    tags, job.deadline, job.inherited = (*job.tags, *(job.inherited or ())), 0.0, None
    job.tags = tuple(dict.fromkeys(tags))
    if (row := ledger.jobs.get(job_id)) is None:  # It has been pruned.
        admission.submit(ledger, job, encode(job))
        return
    row.job, row.ensure_extras().counted = encode(job), False
    ledger.note(row, "resumed", "a step before it was kicked")
    ledger.revive(row)
    groups.await_group(ledger, row, job.membership)
