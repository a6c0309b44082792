import sys

import pytest

from actorq import ConfigError
from actorq.worker.loading import load_app


def test_a_bad_signature_is_blamed_on_its_own_line(tmp_path, monkeypatch):
    (tmp_path / "misdeclared.py").write_text("import actorq\napp = actorq.App()\n@app.task\ndef add(a, /): ...")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    with pytest.raises(ConfigError, match=r"positional-only.*misdeclared\.py, line 3"):
        load_app("misdeclared:app")
