"""Fixtures for tests on the harness. Import those that you need."""

import pytest

from actorq import App, Retry
from actorq.testing import Harness
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import decode_message, encode
from actorq.wire.messages import Turn


@pytest.fixture
def app():
    return App(retry=Retry(attempts=2, backoff=0))


@pytest.fixture
def harness(app):
    with Harness(app) as harness:
        yield harness


@pytest.fixture(params=[1, 2], ids=["once", "every message twice"])
def echoing(harness, request):
    """The harness, once as it is and once with two copies of each message."""
    # A ticket passes the scheduler once for each rung, and its copies would double each time.
    send = harness.world.send

    def send_copies(address, message, **options):
        copy = decode_message(encode(message))
        send(address, message, **options)
        if isinstance(copy, Turn):
            copy.start_mode = "claim"  # As for a delivery that the broker flags as a repeat.
        if request.param == 2 and address != SCHEDULER and address.kind != "rung":
            send(address, copy, **options)

    harness.world.send = send_copies
    return harness


def tables_with(harness, text):
    """The names of the actors' tables in which some row has these bytes."""
    tables = (each for store in harness.world._stores.values() for each in store._storages.items())
    return {table.name for table, storage in tables if any(text in data for _, data in storage._rows.values())}
