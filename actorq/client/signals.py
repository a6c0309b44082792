"""Sends a signal: a named value that is stored with a job until its function reads it."""

from functools import partial
from typing import Any

from actorq.client.queries import find_job, no_such_job
from actorq.client.transport import Transport
from actorq.model.errors import InvalidArguments, WrongState
from actorq.model.ids import new_id
from actorq.model.names import check_name
from actorq.model.steps import SavedSignal
from actorq.model.values import Codecs, Refused, ValueType, too_large
from actorq.wire.addresses import DISPATCHER
from actorq.wire.steps import SendSignal


def make_signal(name: str, value: Any, signal_id: str | None, codecs: Codecs, max_bytes: int) -> SavedSignal:
    """The value is written as a result is, since the type that it will be read as is not known here."""
    check_name("signal name", name)
    try:
        written, hints = ValueType(Any, codecs, is_result=True).write(value)
    except Refused as refused:
        raise InvalidArguments(f"Signal {name!r} cannot be sent: {refused.explain('value')}") from None
    if (size := len(written) + len(hints)) > max_bytes:
        raise InvalidArguments(too_large(f"Signal {name!r}", size, max_bytes))
    return SavedSignal(new_id() if signal_id is None else check_name("signal id", signal_id), name, written, hints)


async def send_signal(transport: Transport, job_id: str, signal: SavedSignal) -> None:
    question = partial(SendSignal, id=job_id, signal=signal)
    if (refusal := await transport.ask(DISPATCHER, question, str | None)) is None:
        await find_job(transport, job_id)  # Its notice may be on its way from another process.
        refusal = await transport.ask(DISPATCHER, question, str | None)
    if refusal is None:
        raise no_such_job(job_id)
    if refusal:
        raise WrongState(refusal)
