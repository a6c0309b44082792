"""The only place where a worker settles a delivery. To learn whether a job can be lost, read this file."""

import contextlib
import logging
from typing import Any, NamedTuple

from actorq.broker.port import Connection, TooLarge
from actorq.link.link import Link
from actorq.link.pacer import Pacer
from actorq.model.errors import BrokerError
from actorq.telemetry import trackers
from actorq.wire.addresses import DISPATCHER, inbox
from actorq.wire.codec import decode_job, decode_message, encode
from actorq.wire.messages import Lease, Unreadable, Verdict
from actorq.worker.core.effects import Report

# What is kept of an error that does not fit.
SHORT_TEXT = 500
REPLY_TIMEOUT = 0.1

log = logging.getLogger("actorq.worker")


class Receipt(NamedTuple):
    """What settles a parcel. If the process or the connection dies first, the broker hands the parcel out again."""

    connection: Connection
    tag: int


async def report_and_ack(link: Link, pacer: Pacer, report: Report) -> None:
    """The confirm comes before the ack, so a crash in between repeats a job instead of losing it."""
    refused = await send_report(link, report.messages, report.replies)
    for save in report.saves:
        save.done(next((str(refused[each]) for each in save.messages if each in refused), "") if refused else "")
    if report.messages:
        await pacer.pace(len(report.messages))
    receipts: list[Any] = report.receipts
    if receipts:
        with contextlib.suppress(BrokerError):  # They come again, and their claims are refused.
            await receipts[0].connection.ack([receipt.tag for receipt in receipts])


async def send_report(
    link: Link, messages: list[bytes], replies: dict[str, list[bytes]] | None = None
) -> dict[bytes, TooLarge]:
    """Return once the broker has the messages, or a smaller one for each that is over its limit.

    Gives each message that was too large, with its error. `replies` go to the callers' inboxes.
    """
    refused: dict[bytes, TooLarge] = {}
    publications = link.publish(DISPATCHER, messages) if messages else []
    for name, verdicts in (replies or {}).items():  # Behind the report, so the ledger knows whatever a caller knows.
        link.publish(inbox(name), verdicts, REPLY_TIMEOUT)
    while publications:
        smaller: list[bytes] = []
        for publication in publications:
            if isinstance(error := await publication.outcome, TooLarge):
                refused |= dict.fromkeys(publication.messages, error)
                smaller += filter(None, (_shrink(encoded, error) for encoded in publication.messages))
            elif error is not None:
                raise error
        publications = link.publish(DISPATCHER, smaller) if smaller else []
    return refused


def _shrink(encoded: bytes, too_large: TooLarge) -> bytes | None:
    message = decode_message(encoded)
    match message:
        case Verdict(outcome="done") if message.result:
            message.outcome, message.reason = "buried", "it ran, but its result cannot be stored"
            message.result, message.result_hints, message.error, message.called_back = b"", b"", str(too_large), False
            log.error("Job %s (%s) is buried: %s. %s", message.id, message.task, message.reason, message.error)
            tags = decode_job(message.job).tags if message.job else ()
            with trackers.scope(trackers.TrackedJob(message.id, message.task, message.queue, message.attempt, tags)):
                trackers.report(trackers.Failure("buried", message.reason, message.error))
        case Verdict() if message.traceback or len(message.error) > SHORT_TEXT:
            message.traceback, message.error = "", message.error[:SHORT_TEXT]
        case Verdict() | Lease() if message.job:
            message.job = b""  # Producers leave room for these, so this job came from the ledger.
        case Unreadable() if message.body:
            message.body = message.body[: len(message.body) // 2]
        case _:
            return None
    return encode(message)


async def requeue(receipts: list[Any]) -> None:
    """Put back, at the head of their queue, parcels of which nothing has started or been reported."""
    with contextlib.suppress(BrokerError):  # A lost connection puts them back too.
        await receipts[0].connection.requeue([receipt.tag for receipt in receipts])
