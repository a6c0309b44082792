"""Fixtures for tests on the harness. Import those that you need."""

import pytest

from actorq import App, Retry
from actorq.testing import Harness
from tests.support.copies import store_copies


@pytest.fixture
def app():
    return App(retry=Retry(attempts=2, backoff=0))


@pytest.fixture
def harness(app):
    with Harness(app) as harness:
        yield harness


@pytest.fixture(params=[1, 2], ids=["once", "every message twice"])
def echoing(harness, request):
    """The harness, once as it is and once with a broker that stores two copies of each message."""
    # A ticket passes the scheduler once for each rung, and its copies would double each time.
    store_copies(harness.world.broker, lambda queue: 1 if "scheduler" in queue else request.param)
    return harness
