"""Messages that cannot be read, and dead letters, which a broker policy has pushed out of their queues."""

import base64

import msgspec

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import JobRow
from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.keys import digest
from actorq.model.names import DEFAULT_QUEUE
from actorq.wire import plain_json
from actorq.wire.addresses import ACTORS, BATCHES, COORDINATOR, DISPATCHER, SCHEDULER, TAGS, Address, work_queue
from actorq.wire.cancels import Find, Lift, Post, Tagged, Untagged
from actorq.wire.codec import decode_job, encode, set_aside, unpack
from actorq.wire.cron import SetSchedule
from actorq.wire.gates import GateTicket, TurnEnded
from actorq.wire.groups import GroupTicket, MemberEnded, MemberPurged, Seal
from actorq.wire.messages import Message, Ticket, Turn, Unreadable

UNREADABLE_TASK = "actorq.unreadable"


def take_in(life: Lifecycle, message: Message) -> None:
    match message:
        case Unreadable():
            _bury(life, message)
        case Turn():
            _resend(life, message)
        case Ticket() | SetSchedule():
            life.step.send(SCHEDULER, message)
        case GateTicket() | TurnEnded():
            life.step.send(COORDINATOR, message)
        case Tagged() | Untagged() | Post() | Lift() | Find():
            life.step.send(TAGS, message)
        case Seal() | GroupTicket() | MemberEnded() | MemberPurged():
            life.step.send(BATCHES, message)
        case _:
            _bury(life, set_aside(DISPATCHER.name, "it is not meant for the dispatcher", message))


def reread(life: Lifecycle, row: JobRow) -> tuple[Address, list[Message]]:
    """A message that was set aside, as this version reads it, and where it was going."""
    kept = msgspec.json.decode(decode_job(row.job).args, type=dict[str, str])
    source, body = kept["source"], base64.b64decode(kept["body_base64"])
    if source == plain_json.SOURCE:
        return DISPATCHER, plain_json.read(body, life.now)
    return next((actor for actor in ACTORS if actor.name == source), work_queue(row.queue)), unpack(body, source)


def _resend(life: Lifecycle, turn: Turn) -> None:
    """A policy's TTL or delivery limit threw the job out of its work queue. It goes back, after a pause."""
    if row := cancels.open_copy(life, turn, decode_job(turn.job).queue or DEFAULT_QUEUE):
        row.losses = row.losses or 1  # It may be what made the deliveries fail.
        life.note(row, "dead-lettered")
        life.next_turn(row, life.now + 1, "a broker policy dead-lettered it")


def _bury(life: Lifecycle, message: Unreadable) -> None:
    """Keep the bytes as a buried job, where they can be seen. The id comes from them, so a repeat adds nothing."""
    job_id = f"unreadable-{digest(message.source.encode() + message.body, 12)}"
    if life.jobs.get(job_id) is None:
        queue = message.source.removeprefix("queue ") if message.source.startswith("queue ") else DEFAULT_QUEUE
        args = values.encode({"source": message.source, "body_base64": message.body})
        job = encode(Envelope(job_id, UNREADABLE_TASK, queue, args, life.now))
        reason = f"unreadable message from {message.source}: {message.reason}"
        life.end(life.create(job_id, UNREADABLE_TASK, queue, job, life.now), "buried", reason)
        life.step.warn(f"Buried {job_id}, an {reason}.")
