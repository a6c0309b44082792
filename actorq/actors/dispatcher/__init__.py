"""The dispatcher keeps the ledger. It alone changes a job's state."""

from collections.abc import Iterator
from functools import partial

from actorq.actors.dispatcher import (
    admission,
    by_hand,
    cancels,
    catalogue,
    cron,
    groups,
    leases,
    markers,
    overdue,
    pauses,
    queries,
    retention,
    search,
    strays,
    tally,
    unique,
    verbs,
    verdicts,
)
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import RUNS, TABLES, TASKS
from actorq.model.envelope import Envelope
from actorq.model.settings import Retention
from actorq.model.tables import join_key
from actorq.wire import messages as wire
from actorq.wire.addresses import DEAD_LETTERS, DISPATCHER, TAGS, work_queue
from actorq.wire.cancels import Cancel, CountTags, Drop, Found, HasOutstanding, Latecomer, ListTagged, OpenCancels
from actorq.wire.codec import decode_job
from actorq.wire.cron import Fire
from actorq.wire.gates import Audit
from actorq.wire.groups import GroupEnded, Resume
from actorq.wire.operations import ListQueues, ListTasks, ListWorkers, Pause, Search, Steer, Take
from actorq.wire.step import Actor, Step

TRICKLE_INTERVAL = 0.02
# A step with this many messages is worth its syncs.
TRICKLE_MESSAGES = 64

_NOT_OURS = object()
_ABOUT_A_TURN = (wire.Verdict, wire.Lease, wire.Wake, Resume)


def dispatcher(keep: Retention) -> Actor:
    return Actor(DISPATCHER, partial(decide, keep), TABLES, __name__, [DEAD_LETTERS], gather_after)


def gather_after(messages: list[wire.Message]) -> float:
    """Pause while new jobs trickle in faster than steps are made, unless somebody is waiting for an answer."""
    trickle = len(messages) < TRICKLE_MESSAGES and sum(type(each) is wire.Submit for each in messages) > 1
    return TRICKLE_INTERVAL if trickle and not any(isinstance(each, wire.Question) for each in messages) else 0.0


def decide(keep: Retention, step: Step, messages: list[wire.Message]) -> None:
    life = Lifecycle(step)
    envelopes = _load(life, messages)
    for message in messages:
        # The most frequent come first, and skip `match`, which is several times slower.
        if type(message) is wire.Verdict:
            verdicts.apply(life, message)
        elif type(message) is wire.Notice:
            admission.notice(life, next(envelopes), message.job)
        elif type(message) is wire.Submit:
            admission.submit(life, next(envelopes), message.job)
        else:
            _handle(life, message, keep)
        while life.ended:
            row = life.ended.popleft()
            unique.job_ended(life, row)
            groups.member_ended(life, row)
            cron.job_ended(life, row)
    life.save_counts()
    tally.save(life)
    if life.any_ended:
        retention.prune_soon(step)


def _load(life: Lifecycle, messages: list[wire.Message]) -> Iterator[Envelope]:
    """Fetch in bulk the rows that the messages name, and give the envelopes of the new jobs."""
    envelopes: list[Envelope] = []
    submitted: list[Envelope] = []
    fired: list[Fire] = []
    turns: list[wire.Verdict | wire.Lease | wire.Wake | Resume] = []
    for message in messages:
        if type(message) is wire.Notice or type(message) is wire.Submit:
            envelopes.append(decode_job(message.job))
            if type(message) is wire.Submit:
                submitted.append(envelopes[-1])
        elif isinstance(message, _ABOUT_A_TURN):
            turns.append(message)
        elif isinstance(message, wire.Claim):
            turns += message.leases
        elif isinstance(message, Fire):
            fired.append(message)
    life.busy = bool(envelopes or turns)
    tick_ids = list(map(cron.job_id, fired))
    life.jobs.load([*(job.id for job in envelopes), *(each.id for each in turns), *tick_ids])
    life.aliases.load([*(job.id for job in submitted), *tick_ids])
    life.step.rows(RUNS).load(tick.task for tick in fired)
    life.step.rows(TASKS).load(tick.task for tick in fired)
    tied = [(each, row.ties) for each in turns if (row := life.jobs.get(each.id)) and row.ties]
    freed = [ties.key for each, ties in tied if ties.key and type(each) is not wire.Lease]
    life.keys.load([*freed, *(job.unique.key or "" for job in submitted if job.unique)])
    if tied and life.cancel_horizon:
        life.cutoffs.load(join_key("tag", tag) for _, ties in tied for tag in ties.stamps or ())
    if life.cancelling:
        life.outstanding.load(join_key(each.id, each.turn) for each in turns)
    return iter(envelopes)


def _handle(life: Lifecycle, message: wire.Message, keep: Retention) -> None:
    step = life.step
    match message:
        case wire.Wake():
            admission.wake(life, message)
        case wire.Lease():
            leases.grant(life, message)
        case wire.Claim():
            step.answer(message, [leases.claim(life, lease) for lease in message.leases])
        case Resume():
            if resumed := groups.resume(life, message):
                admission.route(life, *resumed)
        case Fire():
            cron.fire(life, message)
        case wire.Heartbeat():
            leases.heartbeat(step, message)
        case wire.Tick():
            leases.tick(life, message)
        case wire.Gone():
            leases.dismiss(life, message)
        case Audit():
            leases.audit(life, message)
        case wire.Announce():
            if catalogue.announce(step, leases.enrol(step, message.worker), message) and life.any_unrouted():
                for task in message.tasks:
                    admission.release_awaiting(life, task.name)
        case Cancel():
            cancels.begin(life, message)
        case Found():
            cancels.found(life, message)
        case Latecomer():
            if row := life.jobs.get(message.id):
                cancels.catch(life, row)
        case GroupEnded():
            groups.forget_outputs(life, message)
        case wire.Chore():
            _do_chore(life, message, keep)
        case CountTags() | ListTagged():
            step.send(TAGS, message)
        case wire.Question():
            life.save_counts()
            # Another actor's question can only be here as a dead letter, and whoever asked has given up.
            if (answer := _answer(life, message)) is not _NOT_OURS:
                step.answer(message, answer)
        case _:
            strays.take_in(life, message)


def _answer(life: Lifecycle, question: wire.Question) -> object:
    step = life.step
    match question:
        case wire.Inquire():
            return queries.inquire(life, question)
        case wire.Admitted():
            return queries.admitted(step, question)
        case wire.Count():
            return queries.count(step)
        case HasOutstanding():
            lane = join_key(*work_queue(question.queue))
            return bool(life.outstanding.find(lane=lane, order_by="number", limit=1))
        case Drop():
            return cancels.drop(life, question)
        case OpenCancels():
            return [*cancels.open_entries(life), *pauses.entries(step)]
        case ListQueues():
            return queries.list_queues(life)
        case ListTasks():
            return tally.list_tasks(life)
        case ListWorkers():
            return queries.list_workers(step)
        case Search():
            return search.search(step, question, busy=life.busy)
        case Steer():
            return verbs.steer(life, question)
        case Take():
            return by_hand.take(life, question)
        case Pause():
            return pauses.pause(step, question)
    return _NOT_OURS


def _do_chore(life: Lifecycle, chore: wire.Chore, keep: Retention) -> None:
    match chore.name:
        case "tick":
            leases.send_tick(life.step)
        case "prune":
            life.save_counts()
            retention.prune(life.step, keep)
        case "overdue":
            overdue.look(life.step)
        case "release":
            admission.release_awaiting(life, chore.subject)
        case "sweep":
            cancels.look_again(life, chore.subject)
        case "mark":
            markers.send(life, chore.subject)
        case "marker":
            markers.came_out(life, chore.subject)
        case "key":
            unique.free_if_due(life, chore.subject)
        case _:
            raise ValueError(f"unknown chore {chore.name!r}")
