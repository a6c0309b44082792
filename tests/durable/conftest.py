import pytest

from actorq import App, Retry
from actorq.testing import Harness


@pytest.fixture
def app():
    return App(retry=Retry(3, backoff=1))


@pytest.fixture
def harness(app):
    with Harness(app) as opened:
        yield opened


@pytest.fixture
def ran():
    return []
