"""What the engines that start a process have in common."""

import contextlib
import errno
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from actorq.model.masking import mask
from actorq.model.outcomes import Permanent
from actorq.model.words import describe_exit
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.masking import header_secrets, named_secrets
from actorq.scripts.process import Tail, run_process
from actorq.scripts.script import Engine, Script, log
from actorq.sdk.current import current

LOGGED_CHARS = 256
ERROR_CHARS = 800
PARAMETER_PREFIX = "PARAM_"

_BASICS = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR")
_OURS = re.compile(rf"ACTORQ_|{PARAMETER_PREFIX}|OTEL_.*HEADERS")
_BROKER_URL = re.compile(r"amqps?://", re.IGNORECASE)


class CommandEngine(Engine):
    """A job's result is the end of its standard output. With `capture=False` that goes to this process's own."""

    def __init__(
        self,
        *,
        directory: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        use_env: bool = False,
        capture: bool = True,
    ) -> None:
        self._directory = None if directory is None else Path(directory)
        self._env = dict(env or {})
        self._use_env = use_env
        self._capture = capture

    async def execute(
        self, script: Script, command: Sequence[str], variables: Mapping[str, str], shared: Sequence[int] = ()
    ) -> str:
        """Run `command` for `script`. `variables` are added to its environment, but replace nothing there."""
        env = _environment(script, self._env, self._use_env)
        output = {"stdout": Tail(), "stderr": Tail()} if self._capture else {}
        try:
            status = await run_process(command, {**variables, **env}, self._directory, output.values(), shared)
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Permanent(f"The parameters of {script.name} are too large. Pass a reference instead.") from None
            raise ScriptFailed(f"{script.name} could not start: {error}.") from None
        finally:  # After a timeout too, when the output is the only clue.
            if texts := _texts(output, script, env):
                log.info("%s wrote%s", script.name, _quote(texts, sys.maxsize if script.header.debug else LOGGED_CHARS))
        if status:
            raise ScriptFailed(f"{script.name} {describe_exit(status)}.{_quote(texts, ERROR_CHARS)}")
        return texts.get("stdout", "")


def _environment(script: Script, engine_env: Mapping[str, str], use_env: bool) -> dict[str, str]:
    """Merge the worker's basic variables (with `use_env`, all but actorq's), the engine's and the header's."""
    if script.header.metadata.get("use_env", use_env):
        variables = {name: value for name, value in os.environ.items() if not _is_ours(name, value)}
    else:
        variables = {name: value for name in _BASICS if (value := os.environ.get(name)) is not None}
    with contextlib.suppress(RuntimeError):  # A script that is run by hand has no job.
        attempt = current()
        variables |= {"JOB_ID": attempt.id, "JOB_ATTEMPT": str(attempt.attempt)}
    return {**variables, **engine_env, **script.header.env}


def _is_ours(name: str, value: str) -> bool:
    # An app may read its broker's URL from a variable of any name.
    return bool(_OURS.match(name) or _BROKER_URL.search(value))


def _texts(output: Mapping[str, Tail], script: Script, env: Mapping[str, str]) -> dict[str, str]:
    """The output as text. It is masked before it is cut short, which could otherwise leave half a secret."""
    tails = {name: tail for name, tail in output.items() if tail.kept}
    if not tails:
        return {}
    inherited = {name: value for name, value in env.items() if name not in script.header.env}
    secrets = header_secrets(script.header) | named_secrets(inherited)
    return {name: _text(tail, secrets) for name, tail in tails.items()}


def _text(tail: Tail, secrets: set[str]) -> str:
    text = mask(tail.kept.decode(errors="replace"), secrets)
    if not tail.dropped:
        return text
    # It may begin with the second half of a secret.
    return f"[about {tail.dropped:,} bytes left out]\n{text[max(map(len, secrets), default=0) :]}"


def _quote(texts: Mapping[str, str], length: int) -> str:
    """The end of each stream, under its name."""
    ends = {name: text if len(text) <= length else f"...{text[-length:]}" for name, text in texts.items()}
    return "".join(f"\n{name}: {end.rstrip()}" for name, end in ends.items())
