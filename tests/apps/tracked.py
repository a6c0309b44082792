"""An app with Sentry, whose events go to a file with a line for each."""

import json
import logging
import os
import signal
import time

import sentry_sdk
from sentry_sdk.integrations.logging import LoggingIntegration
from sentry_sdk.transport import Transport

from actorq import App, Retry
from actorq.sentry import ActorqIntegration


def start_sentry(keep, **options):
    """Call `keep(event)` in place of sending it."""

    class Keep(Transport):
        def capture_envelope(self, envelope):
            if event := envelope.get_event():
                keep(event)

    integrations = [ActorqIntegration(**options), LoggingIntegration(event_level=logging.ERROR)]
    sentry_sdk.init(
        "http://key@127.0.0.1/1", transport=Keep, integrations=integrations, auto_enabling_integrations=False
    )


def append_to_file(event):
    with open(os.environ["SENTRY_EVENTS"], "a") as file:  # noqa: PTH123
        file.write(json.dumps(event) + "\n")


if "SENTRY_EVENTS" in os.environ:
    start_sentry(append_to_file)

app = App(retry=Retry(attempts=1))


def misbehave(how: str) -> None:
    if how == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "hang":
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        time.sleep(600)
    raise KeyError("failed")


in_thread = app.task(misbehave, name="in_thread", cleanup=0.1)
in_child = app.task(misbehave, name="in_child", cleanup=0.1, process=True)
