"""Which process holds which turn, and what happens when a process is gone.

Liveness is counted in ticks that pass through the dispatcher's own mailbox, like heartbeats. So an
outage or a backlog, which delays both alike, expires nobody.
"""

from collections.abc import Iterable

from actorq.actors.dispatcher import cancels, catalogue
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import WORKERS, JobRow, WorkerRow
from actorq.actors.dispatcher.timers import SendTick
from actorq.actors.dispatcher.turns import LOSSES_TO_ISOLATE, must_run_alone
from actorq.actors.dispatcher.verdicts import lose
from actorq.wire.addresses import COORDINATOR, DISPATCHER
from actorq.wire.gates import Audit, TurnEnded
from actorq.wire.messages import Gone, Heartbeat, Lease, Tick
from actorq.wire.transaction import Transaction

TICK_INTERVAL = 1.0


def grant(ledger: Ledger, lease: Lease) -> bool:
    if not lease.task and ledger.jobs.get(lease.id) is None:
        return False  # From a supervisor, which knows too little of the job to enter it.
    row = ledger.open_turn(lease.id, lease.turn, lease.task, lease.queue, lease.job)
    if row is not None and row.holder not in (None, lease.worker):
        return False
    return _hold(ledger, row, lease)


def _hold(ledger: Ledger, row: JobRow | None, lease: Lease) -> bool:
    enrol(ledger.tx, lease.worker)
    if row is not None:
        if row.state == "ready" and row.reason:  # What kept it from starting is over, unless this lease repeats it.
            row.reason = row.ensure_extras().cancel_reason
        ledger.lease(row, lease.worker, lease.attempt, lease.started_at)
        row.progress = lease.progress or row.progress
        if lease.gated:
            row.ensure_extras().gated = True
        if lease.repeat:
            row.losses = row.losses or 1  # It may have been running, too briefly for a lease, when a process died.
        cancels.catch(ledger, row)
        if lease.note and row.is_leased:
            row.reason = lease.note
            ledger.jobs.put(row)
            if row.state == "ready" and row.position is not None:
                ledger.backlogs.sent(row, row.position, can_start=False)
    if ledger.cancelling:
        cancels.seen_held(ledger, lease)
    return row is not None and row.holder == lease.worker


def claim(ledger: Ledger, lease: Lease) -> bool:
    """A cancelled job can end here and now, unless this is a repeat of a claim that let it start."""
    row = ledger.open_turn(lease.id, lease.turn, lease.task, lease.queue, lease.job)
    is_repeat = row is not None and row.holder == lease.worker
    is_free = row is not None and row.holder is None and not ledger.cancel_if_covered(row)
    if (is_repeat or is_free) and _hold(ledger, row, lease):
        return True
    cancels.turn_over(ledger, lease.id, lease.turn, lease.worker)
    return False


def audit(ledger: Ledger, question: Audit) -> None:
    row = ledger.jobs.get(question.id)
    if row is None or row.turn != question.turn or row.holder is None:
        ledger.tx.send(COORDINATOR, TurnEnded(question.id, question.turn))


def enrol(tx: Transaction, name: str) -> WorkerRow:
    workers = tx.rows(WORKERS)
    worker = workers.get(name)
    if worker is None:
        workers.put(worker := WorkerRow(name, tx.now, tx.now))
        SendTick().set(tx, tx.now + TICK_INTERVAL)
    return worker


def heartbeat(tx: Transaction, message: Heartbeat) -> None:
    for name in message.workers:
        worker = enrol(tx, name)
        worker.missed, worker.lease, worker.usage = 0, message.lease, message.usage.get(name)
        tx.rows(WORKERS).put(worker)


def send_tick(tx: Transaction) -> None:
    if tx.rows(WORKERS).find(limit=1):
        tx.send(DISPATCHER, Tick(tx.now))
        SendTick().set(tx, tx.now + TICK_INTERVAL)


def tick(ledger: Ledger, message: Tick) -> None:
    workers = ledger.tx.rows(WORKERS)
    for worker in workers.find():
        # Ticks that piled up in an outage arrive in a burst, and count as one.
        if message.sent_at > worker.ticked_at or worker.ticked_at > ledger.now:
            worker.missed, worker.ticked_at = worker.missed + 1, ledger.now
            workers.put(worker)
            if worker.missed * TICK_INTERVAL > worker.lease:
                ledger.tx.warn(f"Worker {worker.name} has been silent for {worker.lease:g} s. Its jobs are resent.")
                dismiss(ledger, Gone(worker.name, crashed=True), silent=True)


def dismiss(ledger: Ledger, gone: Gone, *, silent: bool = False) -> None:
    held = ledger.jobs.find(holder=gone.worker, order_by="changed_at")
    culprit = gone.culprit or _to_blame(held, silent)
    how = f"worker {gone.worker} {'fell silent' if silent else 'died'}"
    for row in held:
        if row.id in gone.overran and row.job:
            # Its next attempts run where they can be killed.
            row.overran, row.losses = True, max(row.losses, LOSSES_TO_ISOLATE)
            ledger.tx.error(f"Job {row.id} of task {row.task} ran past its timeout, and its process was killed.")
            ledger.next_turn(row, spread=True)
        elif row.state == "running" and gone.crashed:
            lose(ledger, row, how, own_doing=row.id == culprit)
        elif row.job:
            row.losses = row.losses or int(gone.crashed)  # It may have started since the last report.
            ledger.next_turn(row, spread=True)
        else:
            ledger.unlease(row)
    cancels.worker_gone(ledger, gone.worker)
    ledger.tx.rows(WORKERS).delete(gone.worker)
    catalogue.refresh(ledger.tx)


def _to_blame(held: Iterable[JobRow], silent: bool) -> str:
    """The id of the job that is taken to have killed its worker, if any: the one suspect that had to run alone.

    A suspect runs in a child process, so a job inside the worker is the likelier cause of its death.
    But when the supervisor is gone too, the suspect may have taken the whole container down.
    """
    running = [(row.id, must_run_alone(row)) for row in held if row.state == "running"]
    suspects = [job_id for job_id, alone in running if alone]
    return suspects[0] if len(suspects) == 1 and (silent or len(running) == 1) else ""
