"""Lets a purge find a graph's steps after they have been pruned.

A graph with a step that is buried, or has yet to run, still holds the results and errors of its earlier steps. So a
tagged step that is pruned from such a graph stays in the index of tags, and leaves a stub with its name and stamps.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence

from actorq.actors.dispatcher import groups
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.records import erase_member
from actorq.actors.dispatcher.tables import JOBS, OUTPUTS, JobRow, OutputRow
from actorq.model.groups import StepResult, member_id
from actorq.model.status import ENDED
from actorq.model.tables import join_key, key_range
from actorq.wire.addresses import TAGS
from actorq.wire.cancels import Found, Untagged
from actorq.wire.transaction import Transaction

# Stubs are kept among the outputs, as if in a group with this name, which no real one can have.
_STUBS = ""


def forget(tx: Transaction, steps: list[JobRow]) -> None:
    """Take steps that were just pruned out of the index of tags, unless their graph may still hold their data."""
    outputs, any_stubs = tx.rows(OUTPUTS), bool(steps and _stubs(tx, limit=1))
    is_held = functools.cache(lambda group: any(map(_holds_data, groups.members(tx, group))))
    graphs = set[str]()
    for row in steps:
        member, stamps = (extras := row.ensure_extras()).membership, extras.all_stamps
        assert member is not None
        graphs.add(member.group)
        if stamps and (member.followed or extras.skipped) and not extras.purged and is_held(member.group):
            key = join_key(_STUBS, member.group, member.index)
            outputs.put(OutputRow(key, StepResult(member.name, row.task, b""), stamps=stamps))
        elif stamps:
            tx.send(TAGS, Untagged(row.id, row.number, stamps, pruned=True))
    for group in sorted(graphs) if any_stubs else ():
        if _stubs(tx, group, limit=1) and not is_held(group):
            _drop_stubs(tx, group)


def purge(ledger: Ledger, page: Found) -> None:
    """If a purge has found any pruned steps, erase what is left of them."""
    sweep = ledger.sweeps.get(page.sweep)
    if sweep is None or not sweep.purges or sweep.cursor != page.cursor or not _stubs(ledger.tx, limit=1):
        return
    outputs, names = ledger.tx.rows(OUTPUTS), defaultdict[str, set[str]](set)
    places = [job_id.rpartition(":") for job_id in page.ids]
    for stub in outputs.get_many([join_key(_STUBS, group, index) for group, _, index in places]):
        _, group, index = stub.key.split("\n")
        erase_member(ledger.tx, group, int(index))
        names[group].add(stub.output.name)
    for group, pruned in names.items():
        groups.erase_copies(ledger, group, pruned)


def _drop_stubs(tx: Transaction, group: str) -> None:
    for stub in _stubs(tx, group):
        tx.rows(OUTPUTS).delete(stub.key)
        job_id = member_id(group, stub.key.rpartition("\n")[2])
        if tx.rows(JOBS).get(job_id) is None:  # Or else a kick has brought the step back.
            tx.send(TAGS, Untagged(job_id, next(tx.numbers), stub.stamps or {}, pruned=True))


def _stubs(tx: Transaction, *group: str, limit: int | None = None) -> Sequence[OutputRow]:
    start, end = key_range(_STUBS, *group)
    return tx.rows(OUTPUTS).find(after=start, until=end, limit=limit)


def _holds_data(step: JobRow) -> bool:
    """Whether it has, or may yet be given, the result or the error of another step."""
    return step.state not in ENDED or step.state == "buried" or step.ensure_extras().skipped
