"""Which process holds which turn, and what happens when a process is gone.

Liveness is counted in ticks that pass through the dispatcher's own mailbox, like heartbeats. So an
outage or a backlog, which delays both alike, expires nobody.
"""

from actorq.actors.dispatcher import cancels, catalogue
from actorq.actors.dispatcher.ledger import Ledger, start_mode_for
from actorq.actors.dispatcher.tables import WORKERS, JobRow, WorkerRow
from actorq.actors.dispatcher.verdicts import lose
from actorq.wire.addresses import COORDINATOR, DISPATCHER
from actorq.wire.gates import Audit, TurnEnded
from actorq.wire.messages import Gone, Heartbeat, Lease, Tick, TimerFired
from actorq.wire.transaction import Transaction

TICK_INTERVAL = 1.0
SEND_TICK = TimerFired("tick")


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
        ledger.lease(row, lease.worker, lease.attempt, lease.started_at)
        row.progress = lease.progress or row.progress
        if lease.gated:
            row.ensure_extras().gated = True
        if lease.repeat:
            row.losses = row.losses or 1  # It may have been running, too briefly for a lease, when a process died.
        cancels.catch(ledger, row)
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
        tx.set_timer(SEND_TICK.name, tx.now + TICK_INTERVAL, SEND_TICK)
    return worker


def heartbeat(tx: Transaction, message: Heartbeat) -> None:
    for name in message.workers:
        worker = enrol(tx, name)
        worker.missed, worker.lease = 0, message.lease
        tx.rows(WORKERS).put(worker)


def send_tick(tx: Transaction) -> None:
    if tx.rows(WORKERS).find(limit=1):
        tx.send(DISPATCHER, Tick(tx.now))
        tx.set_timer(SEND_TICK.name, tx.now + TICK_INTERVAL, SEND_TICK)


def tick(ledger: Ledger, message: Tick) -> None:
    workers = ledger.tx.rows(WORKERS)
    for worker in workers.find():
        # Ticks that piled up in an outage arrive in a burst, and count as one.
        if message.sent_at > worker.ticked_at or worker.ticked_at > ledger.now:
            worker.missed, worker.ticked_at = worker.missed + 1, ledger.now
            workers.put(worker)
            if worker.missed * TICK_INTERVAL > worker.lease:
                ledger.tx.warn(f"Worker {worker.name} has been silent for {worker.lease:g} s. Its jobs go out again.")
                dismiss(ledger, Gone(worker.name, crashed=True), silent=True)


def dismiss(ledger: Ledger, gone: Gone, *, silent: bool = False) -> None:
    held = ledger.jobs.find(holder=gone.worker, order_by="changed_at")
    culprits = {gone.culprit} if gone.culprit else _to_blame([row for row in held if row.state == "running"], silent)
    how = f"worker {gone.worker} {'fell silent' if silent else 'died'}"
    for row in held:
        if row.id in gone.overran and row.job:
            row.overran, row.losses = True, max(row.losses, 2)  # Its next attempts run where they can be killed.
            ledger.next_turn(row, spread=True)
        elif row.state == "running" and gone.crashed:
            lose(ledger, row, how, own_doing=row.id in culprits)
        elif row.job:
            row.losses = row.losses or int(gone.crashed)  # It may have started since the last report.
            ledger.next_turn(row, spread=True)
        else:
            ledger.unlease(row)
    cancels.worker_gone(ledger, gone.worker)
    ledger.tx.rows(WORKERS).delete(gone.worker)
    catalogue.refresh(ledger.tx)


def _to_blame(running: list[JobRow], silent: bool) -> set[str]:
    """A suspect runs in a child process, so a job inside the worker is the likelier cause of its death.

    But when the supervisor is gone too, a suspect may have taken the whole container down.
    """
    suspects = {row.id for row in running if start_mode_for(row) == "isolate"}
    return suspects if silent or len(suspects) == len(running) else set()
