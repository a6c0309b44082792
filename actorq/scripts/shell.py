"""The shell engine."""

import contextlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from actorq.model import values
from actorq.model.outcomes import Permanent
from actorq.scripts.commands import PARAMETER_PREFIX, CommandEngine
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.process import hidden_file
from actorq.scripts.script import Parameters, Script

_SHEBANG = re.compile(r"\n*#![ \t]*(\S.*)")
_SHELLS = {"sh", "ash", "bash", "dash", "ksh", "zsh"}
_PARAMETER_NAME = re.compile(r"\w+", re.ASCII)
# Linux allows 128 KiB for one argument, and a character may take four bytes.
_LONGEST_ARGUMENT = 30_000


class ShellEngine(CommandEngine):
    """Runs shell scripts. `shell` is the command, with any arguments, for those that have no `#!` line."""

    name = "shell"
    extensions = (".sh", ".bash")

    def __init__(self, shell: str | Sequence[str] = (), **options: Any) -> None:
        super().__init__(**options)
        self._shell = shell.split() if isinstance(shell, str) else list(shell)

    async def run(self, script: Script, parameters: Parameters) -> str:
        variables = dict(_variable(script, name, value) for name, value in parameters.items())
        command = self._interpreter(script)
        is_shell = any(word.rpartition("/")[2] in _SHELLS for word in command)
        if is_shell and script.header.debug:
            command.append("-x")
        if _runs_in_place(script):
            return await self.execute(script, [*command, str(script.file)], variables)
        # -c keeps $0 as the script's own path, but leaves BASH_SOURCE empty.
        if is_shell and len(script.body) < _LONGEST_ARGUMENT and "BASH_SOURCE" not in script.body:
            return await self.execute(script, [*command, "-c", script.body, str(script.file or script.name)], variables)
        with contextlib.ExitStack() as stack:
            copy = hidden_file(script.body.encode(), stack)
            return await self.execute(script, [*command, f"/dev/fd/{copy}"], variables, [copy])

    def _interpreter(self, script: Script) -> list[str]:
        if shebang := _SHEBANG.match(script.body):
            program, *arguments = [word for word in shebang[1].split() if word not in ("-", "--")] or ["/bin/sh"]
        else:
            is_bash = script.name.lower().endswith(".bash") or script.header.script_type.lower() == "bash"
            program, *arguments = self._shell or ["bash" if is_bash else "/bin/sh"]
        # Systems disagree on where programs are, as with /bin/env and /usr/bin/env.
        found = program if "/" in program and os.access(program, os.X_OK) else shutil.which(Path(program).name)
        if found is None:
            raise ScriptFailed(f"{script.name} needs {program}, which is not here. Install it, or change the #! line.")
        return [found, *arguments]


def _runs_in_place(script: Script) -> bool:
    """Whether the file is still the body that was loaded, but for a header that is only `#` comments."""
    try:
        saved = script.file.read_bytes().split(b"\n") if script.file else []
    except OSError:
        return False
    loaded = script.body.encode().split(b"\n")
    return len(saved) == len(loaded) and all(
        theirs == ours or (not ours and theirs.startswith(b"#")) for theirs, ours in zip(saved, loaded, strict=True)
    )


def _variable(script: Script, name: str, value: Any) -> tuple[str, str]:
    if not _PARAMETER_NAME.fullmatch(name):
        raise Permanent(f"{name[:40]!r} cannot name a parameter of {script.name}. Use letters, digits and '_'.")
    text = value if isinstance(value, str) else values.encode(value).decode()
    if "\0" in text:
        raise Permanent(f"Parameter {name!r} of {script.name} holds a NUL, which no shell variable can. Encode it.")
    return PARAMETER_PREFIX + name, text
