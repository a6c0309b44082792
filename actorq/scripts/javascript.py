"""The JavaScript engine: a fresh Node.js process for each attempt."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

from actorq.model import values
from actorq.scripts.commands import CommandEngine
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.process import hidden_file
from actorq.scripts.script import Parameters, Script

_RUNNER = str(Path(__file__).with_name("runner.cjs"))
_LARGEST_EXACT = 2**53 - 1


class JavaScriptEngine(CommandEngine):
    """Runs JavaScript. `node` is the program's name on PATH, or its path."""

    name = "javascript"
    extensions = (".js", ".cjs")

    def __init__(self, node: str = "node", **options: Any) -> None:
        super().__init__(**options)
        self._node = node

    async def run(self, script: Script, parameters: Parameters) -> str:
        if (node := shutil.which(self._node)) is None:
            raise ScriptFailed(
                f"{script.name} needs `{self._node}`, which is not on PATH. Install Node.js 18 or later."
            )
        job = {
            "filename": str(script.file or script.name),
            "body": script.body,
            "parameters": dict(parameters),
            "bigIntegers": _big_integers(parameters),
            "envNames": [*self._env, *script.header.env],
        }
        with contextlib.ExitStack() as stack:
            file = hidden_file(values.encode(job), stack)
            return await self.execute(script, [node, _RUNNER, str(file)], {}, [file])


def _big_integers(parameters: Parameters) -> list[tuple[object, str]]:
    """The path and the digits of each integer that JSON.parse would round."""
    found = values.leaves(dict(parameters))
    return [(path, str(value)) for path, value in found if isinstance(value, int) and abs(value) > _LARGEST_EXACT]
