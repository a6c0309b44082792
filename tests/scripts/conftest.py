import os
import shutil

import pytest

from actorq.scripts.loading import Loader
from devkit.programs import install
from tests.support.command import command  # noqa: F401
from tests.support.postgres import postgres_node, postgres_url  # noqa: F401


@pytest.fixture
def node(monkeypatch):
    if not shutil.which("node"):
        monkeypatch.setenv("PATH", f"{install('nodejs 22.*') / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def load(tmp_path):
    """Save a script, and load it."""

    def load(name, text, *engines):
        file = tmp_path / name
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Loader(engines).load(name, file.read_bytes(), name, file)

    return load


@pytest.fixture
def run(load):
    return lambda name, text, /, *engines, **parameters: load(name, text, *engines).run_sync(parameters)
