"""What the engines that start a process have in common."""

import errno
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from actorq.model.outcomes import Permanent
from actorq.model.words import describe_exit
from actorq.scripts.environment import environment
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.masking import header_secrets, mask, named_secrets
from actorq.scripts.process import Tail, run_process
from actorq.scripts.script import Engine, Script, log

LOGGED_CHARS = 256
ERROR_CHARS = 800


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
        env = environment(script, self._env, self._use_env)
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


def _texts(output: Mapping[str, Tail], script: Script, env: Mapping[str, str]) -> dict[str, str]:
    """Masked before they are cut short, which could leave half a secret."""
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
