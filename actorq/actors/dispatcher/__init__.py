"""The dispatcher keeps the ledger. It alone changes a job's state."""

from collections.abc import Iterator
from functools import partial
from typing import assert_never

from actorq.actors.dispatcher import (
    admin,
    admission,
    cancels,
    catalogue,
    causes,
    cron,
    dead_letters,
    groups,
    leases,
    lost,
    manual,
    markers,
    overdue,
    pauses,
    placements,
    pruned_steps,
    queries,
    retention,
    schedules,
    search,
    steps,
    tally,
    timers,
    undo,
    unique,
    verdicts,
    window,
)
from actorq.actors.dispatcher.backlogs import backlog_key, tenant_key
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import CALLS, RUNS, TABLES, TASKS, Position
from actorq.actors.dispatcher.waits import ForAnnouncement, ForTask
from actorq.model.envelope import Envelope
from actorq.model.settings import Retention
from actorq.model.tables import join_key
from actorq.wire import messages as wire
from actorq.wire.addresses import DEAD_LETTERS, DISPATCHER, TAGS, address_from_key, work_queue
from actorq.wire.cancels import Cancel, CountTags, Drop, Found, HasOutstanding, LateMatch, ListTagged, OpenCancels
from actorq.wire.codec import decode_job
from actorq.wire.cron import Fire, PutSchedule, RemoveSchedule
from actorq.wire.gates import Audit
from actorq.wire.groups import GroupEnded, Resume
from actorq.wire.listings import RankFailures, RankTags
from actorq.wire.operations import AdminCommand, ListQueues, ListTasks, ListWorkers, Pause, Search, Take
from actorq.wire.placement import CountUnstarted, RankLines, RankTenants
from actorq.wire.steps import LeaseAhead, LoadSteps, SaveStep, SendSignal, TurnMessage
from actorq.wire.transaction import Actor, Transaction

TRICKLE_INTERVAL = 0.02
# A transaction with this many messages is worth its syncs.
TRICKLE_MESSAGES = 64

_NOT_OURS = object()
_ABOUT_A_TURN = (wire.Verdict, wire.Lease, wire.Wake, Resume)


def dispatcher(keep: Retention) -> Actor:
    return Actor(DISPATCHER, partial(decide, keep), TABLES, __name__, [DEAD_LETTERS], gather_after, can_wait)


def gather_after(messages: list[wire.Message]) -> float:
    """Pause while new jobs, steps or a busy line's verdicts trickle in, unless somebody is waiting for an answer."""
    trickle = len(messages) < TRICKLE_MESSAGES and (
        sum(type(each) is wire.Submit for each in messages) > 1
        or len({each.id for each in messages if type(each) is SaveStep}) > 1
        or (bool(messages) and all(type(each) is wire.Verdict and each.followed for each in messages))
    )
    return TRICKLE_INTERVAL if trickle and not any(isinstance(each, wire.Question) for each in messages) else 0.0


def can_wait(message: wire.Message) -> bool:
    """These only add to the record, which nobody can see but through a later message.

    So they share that message's commit, which saves several disk syncs.
    """
    return type(message) is wire.Notice or (type(message) is SaveStep and not message.child)


def decide(keep: Retention, tx: Transaction, messages: list[wire.Message]) -> None:
    ledger = Ledger(tx)
    envelopes = _load(ledger, messages)
    for message in messages:
        # The most frequent come first, and skip `match`, which is several times slower.
        if type(message) is wire.Verdict:
            verdicts.apply(ledger, message)
        elif type(message) is wire.Notice:
            admission.notice(ledger, next(envelopes), message.job)
        elif type(message) is wire.Submit:
            admission.submit(ledger, next(envelopes), message.job)
        elif type(message) is SaveStep:
            steps.apply(ledger, message)
        else:
            _handle(ledger, message, keep)
        if ledger.ended:
            _follow_up(ledger)
    while ledger.lines.advanced or ledger.backlogs.changed:
        window.advance_lines(ledger)
        window.refill(ledger)
        _follow_up(ledger)
    ledger.save_counts()
    tally.save(ledger)
    if ledger.any_ended:
        retention.prune_soon(tx)


def _follow_up(ledger: Ledger) -> None:
    """Update what depends on the jobs that have just ended."""
    while ledger.ended:
        if (row := ledger.jobs.get(ledger.ended.popleft())) and (extras := row.extras):
            if extras.key or extras.has_followers:
                unique.job_ended(ledger, row)
            if extras.membership or extras.inputs:
                groups.member_ended(ledger, row)
            if extras.scheduled:
                cron.job_ended(ledger, row)
            if extras.steps or extras.parent_step:
                undo.job_ended(ledger, row)


def _load(ledger: Ledger, messages: list[wire.Message]) -> Iterator[Envelope]:
    """Fetch in bulk the rows that the messages name, and give the envelopes of the new jobs."""
    envelopes: list[Envelope] = []
    submitted: list[Envelope] = []
    fired: list[Fire] = []
    with_steps: list[str] = []
    turns: list[wire.Verdict | wire.Lease | wire.Wake | Resume] = []
    for message in messages:
        if type(message) is wire.Notice or type(message) is wire.Submit:
            envelopes.append(decode_job(message.job))
            if type(message) is wire.Submit:
                submitted.append(envelopes[-1])
        elif type(message) is SaveStep:
            with_steps.append(message.id)
        elif isinstance(message, _ABOUT_A_TURN):
            turns.append(message)
        elif isinstance(message, wire.Claim | LeaseAhead):
            turns += message.leases
        elif isinstance(message, Fire):
            fired.append(message)
        elif isinstance(message, TurnMessage | SendSignal | LoadSteps):
            with_steps.append(message.lease.id if isinstance(message, LoadSteps) else message.id)
    ledger.busy = bool(envelopes or turns)
    tick_ids = list(map(cron.job_id, fired))
    ledger.jobs.load([*(job.id for job in envelopes), *(each.id for each in turns), *tick_ids, *with_steps])
    steps.prefetch(ledger, with_steps)
    ledger.aliases.load([*(job.id for job in submitted), *tick_ids])
    ledger.tx.rows(CALLS).load(tick.task for tick in fired if not tick.in_code)
    ledger.tx.rows(TASKS).load(tick.task for tick in fired if tick.in_code)
    schedule_names = [tick.task for tick in fired]
    keys, tags = [job.unique.key or "" for job in submitted if job.unique], list[str]()
    moving: list[Position] = []
    for each in turns:
        if (row := ledger.jobs.get(each.id)) and (extras := row.extras):
            tags += extras.stamps or ()
            if extras.scheduled and type(each) is wire.Verdict:
                schedule_names.append(cron.schedule_name(row))
            if extras.key and type(each) is not wire.Lease:
                keys.append(extras.key)
            if extras.position:
                moving.append(extras.position)
    ledger.keys.load(keys)
    ledger.tx.rows(RUNS).load(schedule_names)
    _load_placed(ledger, [job for job in submitted if job.placement], moving)
    if tags and ledger.cancel_horizon:
        ledger.cutoffs.load(join_key("tag", tag) for tag in tags)
    if ledger.cancelling:
        ledger.outstanding.load(join_key(each.id, each.turn) for each in turns)
    return iter(envelopes)


def _load_placed(ledger: Ledger, new: list[Envelope], moving: list[Position]) -> None:
    """Fetch the lines and tenants that new jobs will join, and the lines that others may leave."""
    if new or moving:
        joining = [(job.queue, job.placement) for job in new if job.placement]
        ledger.backlogs.tenants.load(tenant_key(backlog_key(queue, each), each) for queue, each in joining)
        ledger.lines.load([each.order_key for _, each in joining if each.order_key], moving)


def _handle(ledger: Ledger, message: wire.Message, keep: Retention) -> None:
    tx = ledger.tx
    match message:
        case wire.Wake():
            admission.wake(ledger, message)
        case wire.Lease():
            leases.grant(ledger, message)
        case wire.Claim():
            tx.answer(message, [leases.claim(ledger, lease) for lease in message.leases])
        case Resume():
            if resumed := groups.resume(ledger, message):
                admission.route(ledger, *resumed)
        case TurnMessage():
            steps.apply(ledger, message)
        case LoadSteps():
            tx.answer(message, steps.load(ledger, message))
        case LeaseAhead():
            tx.answer(message, [steps.lease_ahead(ledger, lease, message.seed) for lease in message.leases])
        case SendSignal():
            tx.answer(message, steps.signal(ledger, message))
        case Fire():
            cron.fire(ledger, message)
        case PutSchedule():
            schedules.put(tx, message)
        case RemoveSchedule():
            schedules.remove(tx, message)
        case wire.Heartbeat():
            leases.heartbeat(tx, message)
        case wire.Tick():
            leases.tick(ledger, message)
            ledger.backlogs.review_all()
            lost.check(ledger, message)
        case wire.Gone():
            leases.dismiss(ledger, message)
        case Audit():
            leases.audit(ledger, message)
        case wire.Announce():
            ledger.backlogs.review_all()
            admission.erase_earlier_secrets(ledger, message.tasks)
            if catalogue.announce(tx, leases.enrol(tx, message.worker), message) and (
                ledger.any_waiting(ForTask) or ledger.any_waiting(ForAnnouncement)
            ):
                for task in message.tasks:
                    admission.release_awaiting(ledger, task.name)
        case Cancel():
            cancels.begin(ledger, message)
        case Found():
            pruned_steps.purge(ledger, message)
            cancels.found(ledger, message)
        case LateMatch():
            if row := ledger.jobs.get(message.id):
                cancels.catch(ledger, row)
        case GroupEnded():
            groups.forget_outputs(ledger, message)
        case wire.TimerFired():
            _handle_timer(ledger, timers.read(message), keep)
        case CountTags() | ListTagged() | RankTags():
            tx.send(TAGS, message)
        case wire.Question():
            ledger.save_counts()
            # Another actor's question can only be here as a dead letter, and whoever asked has given up.
            if (answer := _answer(ledger, message)) is not _NOT_OURS:
                tx.answer(message, answer)
        case _:
            dead_letters.take_in(ledger, message)


def _answer(ledger: Ledger, question: wire.Question) -> object:
    tx = ledger.tx
    match question:
        case wire.Inquire():
            return queries.inquire(ledger, question)
        case wire.Admitted():
            return queries.admitted(tx, question)
        case wire.Count():
            return queries.count(tx)
        case HasOutstanding():
            lane = join_key(*work_queue(question.queue))
            return bool(ledger.outstanding.find(lane=lane, order_by="number", limit=1))
        case Drop():
            return cancels.drop(ledger, question)
        case OpenCancels():
            return [*cancels.open_entries(ledger), *pauses.entries(tx)]
        case ListQueues():
            return queries.list_queues(ledger)
        case ListTasks():
            return tally.list_tasks(ledger)
        case ListWorkers():
            return queries.list_workers(tx)
        case RankFailures():
            return causes.rank(tx, question)
        case RankLines():
            return placements.rank_lines(ledger, question.page)
        case RankTenants():
            return placements.rank_tenants(ledger, question.page)
        case CountUnstarted():
            return placements.count_unstarted(ledger, question.queues)
        case Search():
            return search.search(tx, question, busy=ledger.busy)
        case AdminCommand():
            return admin.run_command(ledger, question)
        case Take():
            return manual.take(ledger, question)
        case Pause():
            return pauses.pause(tx, question)
    return _NOT_OURS


def _handle_timer(ledger: Ledger, timer: timers.AnyTimer, keep: Retention) -> None:
    match timer:
        case timers.SendTick():
            leases.send_tick(ledger.tx)
        case timers.Prune():
            ledger.save_counts()
            retention.prune(ledger.tx, keep)
        case timers.CheckOverdue():
            overdue.check(ledger.tx)
        case timers.ReleaseTask(task):
            admission.release_awaiting(ledger, task)
        case timers.ReviewSweep(sweep):
            cancels.look_again(ledger, sweep)
        case timers.SendMarker(address):
            markers.send(ledger, address)
        case timers.MarkerPassed(marker):
            markers.came_out(ledger, marker)
        case timers.Unwind(log):
            undo.go_on(ledger, log)
        case timers.EraseCopies(group):
            groups.erase_copies(ledger, group)
        case timers.EraseErrors(group):
            groups.erase_errors(ledger, group)
        case timers.FreeKey(key):
            unique.free_if_due(ledger, key)
        case timers.CountCauses(after):
            causes.count_earlier(ledger.tx, after)
        case timers.ResendLost(queue):
            lost.resend(ledger, address_from_key(queue) if "\n" in queue else work_queue(queue))
        case timers.AdvanceLine(key):
            ledger.lines.advanced[key] = None
        case timers.Refill(backlog):
            ledger.backlogs.get(backlog)
        case _:
            assert_never(timer)
