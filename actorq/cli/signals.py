"""The command that sends a signal."""

from typing import Annotated

import msgspec
from cyclopts import Parameter

from actorq.cli.options import ClientOptions, JobId, checking_usage
from actorq.cli.output import as_json
from actorq.cli.usage import UsageError
from actorq.client.signals import make_signal, send_signal
from actorq.client.sync import run_blocking
from actorq.model import values


def signal(
    job: JobId,
    name: Annotated[str, Parameter(help="The name that the job gives to wait_for.")],
    value: Annotated[str, Parameter(name="JSON", help="Any JSON value.", allow_leading_hyphen=True)] = "null",
    /,
    *,
    id: Annotated[str | None, Parameter(help="The signal's id. Sending the same id again adds nothing.")] = None,
    common: ClientOptions = ClientOptions(),
) -> None:
    try:
        written = msgspec.json.format(values.check_depth(value.encode()), indent=-1)
    except values.CODEC_ERRORS as error:
        raise UsageError(f"The value must be JSON, such as true, 7 or '\"text\"': {error}.") from None
    with common.client() as client:
        if len(written) > client.max_bytes:
            raise UsageError(values.too_large("The value", len(written), client.max_bytes))
        with checking_usage():
            sent = make_signal(name, None, id, client.codecs, client.max_bytes)
        sent.value = written  # As it was written, so that no number is rounded.
        run_blocking(send_signal(client.transport(), job, sent))
    print(
        as_json({"job": job, "signal": name, "id": sent.id}) if common.json else f"Sent signal {name!r} to job {job}."
    )
