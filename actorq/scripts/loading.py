"""Turns a script's text into a `Script`."""

import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from actorq.model.errors import suggest
from actorq.scripts.errors import BadScript, NoEngine
from actorq.scripts.header import Header, parse_script
from actorq.scripts.javascript import JavaScriptEngine
from actorq.scripts.script import Engine, Script
from actorq.scripts.shell import ShellEngine
from actorq.scripts.sql import SqlEngine

Parser = Callable[[str], tuple[Header, str]]

_SCRIPT_TYPE = re.compile(r"^[^\w\n]*(?:config\s+)?script_type:", re.MULTILINE)


class Loader:
    """Loads scripts. `engines` are asked before the built-in ones, and so replace them."""

    def __init__(self, engines: Iterable[Engine] = (), parser: Parser = parse_script) -> None:
        self._engines = [*engines, ShellEngine(), JavaScriptEngine(), SqlEngine()]
        self._parser = parser

    def load(self, path: str, content: str | bytes, name: str, file: Path | None = None) -> Script:
        text = _decode(content)
        engine = next((engine for engine in self._engines if engine.accepts(path)), None)
        if engine is None and not _SCRIPT_TYPE.search(text):
            raise self._no_engine()
        if unreadable := re.search("[\0\udc80-\udcff]", text):
            line = text.count("\n", 0, unreadable.start()) + 1
            raise BadScript("This is not UTF-8 text. Save the file with that encoding.", line)
        header, body = self._parser(text)
        if header.script_type:
            engine = self._engine_named(header.script_type, text)
        if engine is None:
            raise self._no_engine()
        script = Script(name, body, engine, header, file)
        engine.check(script)
        return script

    def _engine_named(self, name: str, text: str) -> Engine:
        known = {
            word.lstrip(".").lower(): engine
            for engine in reversed(self._engines)
            for word in (engine.name, *engine.extensions)
        }
        if name.lower() not in known:
            line = text.count("\n", 0, found.start()) + 1 if (found := _SCRIPT_TYPE.search(text)) else 0
            fix = suggest(name, known, f"Use one of {', '.join(sorted(known))}.")
            raise BadScript(f"There is no script_type {name!r}. {fix}", line)
        return known[name.lower()]

    def _no_engine(self) -> NoEngine:
        endings = ", ".join(dict.fromkeys(ending for engine in self._engines for ending in engine.extensions))
        return NoEngine(f"No engine takes this file. End a script's name in one of {endings}, or set its script_type.")


def _decode(content: str | bytes) -> str:
    """The text without a BOM, and with `\\n` for every kind of line break."""
    raw = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return io.TextIOWrapper(io.BytesIO(raw), encoding="utf-8-sig", errors="surrogateescape").read()
