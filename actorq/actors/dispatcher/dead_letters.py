"""Messages that cannot be read, and dead letters, which a broker policy has pushed out of their queues."""

import base64

import msgspec

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.admission import await_newer_worker
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import JobRow
from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.keys import digest
from actorq.model.names import DEFAULT_QUEUE
from actorq.wire import plain_json
from actorq.wire.addresses import ACTORS, BATCHES, COORDINATOR, DISPATCHER, SCHEDULER, TAGS, Address, work_queue
from actorq.wire.cancels import AddEntries, Find, RemoveEntries, Tagged, Untagged
from actorq.wire.codec import decode_job, encode, job_of, set_aside, unpack
from actorq.wire.cron import DropSchedule, SetSchedule, TicksSkipped
from actorq.wire.gates import GateTicket, JobPurged, TurnEnded
from actorq.wire.groups import GroupTicket, MemberChanged, MemberEnded, MemberPurged, Reopen, Seal
from actorq.wire.messages import GuardedTurn, Message, Ticket, Turn, Unreadable

UNREADABLE_TASK = "actorq.unreadable"


def take_in(ledger: Ledger, message: Message) -> None:
    match message:
        case Unreadable() if turn := _guarded_turn(message):
            if row := cancels.open_copy(ledger, turn, message.source.removeprefix("queue ")):
                await_newer_worker(ledger, row, "the workers of its queue run an actorq that is too old for it")
        case Unreadable():
            _bury(ledger, message)
        case Turn():
            _resend(ledger, message)
        case Ticket() | SetSchedule() | DropSchedule() | TicksSkipped():
            ledger.tx.send(SCHEDULER, message)
        case GateTicket() | TurnEnded() | JobPurged():
            ledger.tx.send(COORDINATOR, message)
        case Tagged() | Untagged() | AddEntries() | RemoveEntries() | Find():
            ledger.tx.send(TAGS, message)
        case Seal() | GroupTicket() | MemberEnded() | MemberChanged() | MemberPurged() | Reopen():
            ledger.tx.send(BATCHES, message)
        case _:
            _bury(ledger, set_aside(DISPATCHER.name, "it is not meant for the dispatcher", message))


def reread(ledger: Ledger, row: JobRow) -> tuple[Address, list[Message]]:
    """A message that was set aside, as this version reads it, and where it was going."""
    kept = msgspec.json.decode(decode_job(row.job).args, type=dict[str, str])
    source, body = kept["source"], base64.b64decode(kept["body_base64"])
    if source == plain_json.SOURCE:
        return DISPATCHER, plain_json.read(body, ledger.now)
    return next((actor for actor in ACTORS if actor.name == source), work_queue(row.queue)), unpack(body, source)


def _guarded_turn(message: Unreadable) -> GuardedTurn | None:
    """The turn that an old worker has handed back, if that is what this is."""
    found = unpack(message.body, message.source) if message.source.startswith("queue ") else []
    if len(found) == 1 and isinstance(turn := found[0], GuardedTurn) and isinstance(job_of(turn, ""), Envelope):
        return turn
    return None


def _resend(ledger: Ledger, turn: Turn) -> None:
    """A policy's TTL or delivery limit threw the job out of its work queue. It goes back, after a pause."""
    if row := cancels.open_copy(ledger, turn, decode_job(turn.job).queue or DEFAULT_QUEUE):
        row.losses = row.losses or 1  # It may be what made the deliveries fail.
        ledger.note(row, "dead-lettered")
        ledger.next_turn(row, ledger.now + 1, "a broker policy dead-lettered it")


def _bury(ledger: Ledger, message: Unreadable) -> None:
    """Keep the bytes as a buried job, where they can be seen. The id comes from them, so a repeat adds nothing."""
    job_id = f"unreadable-{digest(message.source.encode() + message.body, 12)}"
    if ledger.jobs.get(job_id) is None:
        queue = message.source.removeprefix("queue ") if message.source.startswith("queue ") else DEFAULT_QUEUE
        args = values.encode({"source": message.source, "body_base64": message.body})
        job = encode(Envelope(job_id, UNREADABLE_TASK, queue, args, ledger.now))
        reason = f"unreadable message from {message.source}: {message.reason}"
        ledger.end(ledger.create(job_id, UNREADABLE_TASK, queue, job, ledger.now), "buried", reason)
