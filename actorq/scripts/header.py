"""A script's settings, read from its header's YAML and checked. No error quotes a value that may be secret."""

import itertools
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import yaml
from msgspec import Struct

from actorq.model.cron import Schedule, parse_schedule
from actorq.model.errors import ConfigError, suggest
from actorq.model.times import parse_go_duration, parse_instant
from actorq.scripts.errors import BadScript
from actorq.scripts.header_forms import split_header

_Reader = Callable[[str, yaml.Node], Any]

DEFAULT_TIMEOUT = 60.0
MAX_CHARACTERS = 65_536
MAX_LEVELS = 50

# go-job accepts these two, though YAML does not.
_BARE_SCHEDULE = re.compile(r"^( *schedule: +)([@*].*?)(?<! )(?= +#| +//| *$)", re.MULTILINE)
_SLASH_COMMENT = re.compile(r"""^( *[\w.-]+: +(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'))[ \t]*//.*""", re.MULTILINE)
_YAML_TAG = "tag:yaml.org,2002:"
_SHAPE = "Write `key: value`, indent with spaces, put odd values in quotes, and end the header with a blank line."
_TOO_DEEP = f"The header is nested over {MAX_LEVELS} levels deep, or its aliases repeat too much. Flatten it."
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Header(Struct, frozen=True, kw_only=True):
    """A script's settings. `timeout` is None for no limit, and `max_runs` is 0 for no limit.

    `no_timeout`, `exit_on_error` and `run_once` are folded into `timeout`, `retries` and `max_runs`.
    """

    schedule: Schedule | None = None
    timeout: float | None = DEFAULT_TIMEOUT
    retries: int = 0
    max_runs: int = 0
    deadline: datetime | None = None
    debug: bool = False
    script_type: str = ""
    transaction: bool = False
    env: dict[str, str] = {}
    metadata: dict[str, Any] = {}
    public: tuple[str, ...] = ()

    @property
    def run_once(self) -> bool:
        return self.max_runs == 1

    def __repr__(self) -> str:
        return f"<header with env {list(self.env)} and metadata {list(self.metadata)}>"  # The values may be secrets.


def parse_script(text: str) -> tuple[Header, str]:
    """Return a script's settings, and its body with blank lines where the header was."""
    written, body = split_header(text, [*_READERS, "retry"])
    given: dict[str, Any] = {}

    def read(name: str, value: yaml.Node) -> None:
        name = "retries" if name == "retry" else name
        if name not in _READERS:
            fix = suggest(name, _READERS, f"Use one of {', '.join(_READERS)}, or end the header above this line.")
            raise ConfigError(f"There is no header key {name!r}. {fix}")
        if name in given:
            raise ConfigError("retry and retries are the same key. Keep one.")
        if value.tag != f"{_YAML_TAG}null":
            given[name] = _READERS[name](name, value)

    if (node := _compose(written)) is not None:
        _mapping(read, "The header", node)
    if given.pop("no_timeout", False):
        given["timeout"] = None
    if given.pop("exit_on_error", False):
        given["retries"] = 0
    if given.pop("run_once", False):
        given["max_runs"] = 1
    if "transaction" in given.get("metadata", ()):
        given["transaction"] = given["metadata"]["transaction"]
    return Header(**given), body


def _compose(written: str) -> yaml.Node | None:
    """Parse the YAML into nodes. Unlike values, they know their line, and keep `007` and `no` as they were typed."""
    if len(written.lstrip("\n")) > MAX_CHARACTERS:
        raise BadScript(f"The header has over {MAX_CHARACTERS:,} characters. End it with a blank line.")
    repaired = _SLASH_COMMENT.sub(r"\1", _BARE_SCHEDULE.sub(r'\1"\2"', written))
    try:
        node: yaml.Node | None = yaml.compose(repaired, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else None
        mark = mark or error.problem_mark
        raise BadScript(f"The header is not valid YAML. {_SHAPE}", mark.line + 1 if mark else 0) from None
    except yaml.reader.ReaderError as error:
        line = repaired.count("\n", 0, error.position) + 1
        raise BadScript("The header has a control character. Remove it.", line) from None
    except RecursionError:
        raise BadScript(_TOO_DEEP) from None
    level, room = [node], MAX_CHARACTERS
    for _ in range(MAX_LEVELS + 1):  # With aliases, a short text can stand for a huge value or an endless one.
        items = (item for each in level if isinstance(each, yaml.CollectionNode) for item in each.value)
        level = list(itertools.islice((item[1] if isinstance(item, tuple) else item for item in items), room))
        if not (room := room - len(level)):
            break
        if not level:
            return node
    raise BadScript(_TOO_DEEP)


def _mapping(read: _Reader, what: str, node: yaml.Node) -> dict[str, Any]:
    """What `read` makes of each entry. Its errors get the line of the key."""
    if not isinstance(node, yaml.MappingNode):
        raise BadScript(f"{what} must be keys with values. {_SHAPE}", node.start_mark.line + 1)
    entries = {}
    for key, value in node.value:
        try:
            if (name := _text("A key", key)) in entries:
                raise ConfigError(f"{name} is given twice. Keep one.")
            entries[name] = read(name, value)
        except BadScript:
            raise
        except ConfigError as error:
            raise BadScript(str(error), key.start_mark.line + 1) from None
    return entries


def _text(name: str, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or not node.tag.startswith(_YAML_TAG) or _NOT_TEXT.search(node.value):
        raise ConfigError(f"{name} must be one plain value. Put it in quotes.")
    return str(node.value)


def _boolean(name: str, node: yaml.Node) -> bool:
    if (text := _text(name, node)).lower() not in yaml.SafeLoader.bool_values:
        raise ConfigError(f"{name} must be true or false, not {text!r}.")
    return yaml.SafeLoader.bool_values[text.lower()]


def _count(name: str, node: yaml.Node) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", (text := _text(name, node)).replace("_", "")):
        raise ConfigError(f"{name} must be a whole number, 0 or more, not {text!r}.")
    return int(text.replace("_", ""))


def _timeout(name: str, node: yaml.Node) -> float:
    text = _text(name, node)
    is_bare = re.fullmatch(r"[+-]?[0-9][0-9_]*(\.[0-9]+)?", text)
    length = parse_go_duration(name, f"{text.replace('_', '')}s" if is_bare else text)
    return length if length > 0 else DEFAULT_TIMEOUT


def _schedule(name: str, node: yaml.Node) -> Schedule | None:
    return parse_schedule(text) if (text := _text(name, node)) else None


def _variable(name: str, node: yaml.Node) -> str:
    if not name or "=" in name:
        raise ConfigError("A name in env cannot be empty or hold '='. Write `NAME: value`.")
    return _text(name, node)


def _names(name: str, node: yaml.Node) -> tuple[str, ...]:
    if not isinstance(node, yaml.SequenceNode):
        raise ConfigError(f"{name} must be a list of names from env or metadata, such as [REGION, BUCKET].")
    return tuple(_text(f"A name in {name}", item) for item in node.value)


def _anything(name: str, node: yaml.Node) -> Any:
    try:
        return yaml.constructor.SafeConstructor().construct_object(node, deep=True)
    except Exception:  # A value that does not fit its tag, as in `!!bool maybe`, can raise anything.
        raise ConfigError(f"{name} is not a value that YAML knows. Put it in quotes.") from None


_METADATA_READERS: dict[str, _Reader] = {"driver": _text, "dsn": _text, "transaction": _boolean, "use_env": _boolean}
_READERS: dict[str, _Reader] = {
    "schedule": _schedule,
    "timeout": _timeout,
    "no_timeout": _boolean,
    "retries": _count,
    "debug": _boolean,
    "run_once": _boolean,
    "max_runs": _count,
    "deadline": lambda name, node: parse_instant(name, _text(name, node)),
    "exit_on_error": _boolean,
    "script_type": _text,
    "transaction": _boolean,
    "env": partial(_mapping, _variable),
    "metadata": partial(_mapping, lambda name, node: _METADATA_READERS.get(name, _anything)(name, node)),
    "public": _names,
}
