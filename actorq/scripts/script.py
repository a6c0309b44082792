"""A loaded script, and what an engine must be to run one."""

import abc
import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from actorq.model.outcomes import Discard, Permanent
from actorq.scripts.header import Header
from actorq.scripts.masking import header_secrets, mask_error, mask_value

Parameters = Mapping[str, Any]

log = logging.getLogger("actorq.scripts")


class Engine(abc.ABC):
    """Runs one kind of script. A header's `script_type` may be its `name`, or an extension without the dot."""

    name: str
    extensions: Sequence[str] = ()

    def accepts(self, path: str) -> bool:
        return path.lower().endswith(tuple(self.extensions))

    def check(self, script: "Script") -> None:  # noqa: B027
        """Called as a script loads. Raise `BadScript` to refuse it."""

    @abc.abstractmethod
    async def run(self, script: "Script", parameters: Parameters) -> Any:
        """Return the job's result as a JSON value, or raise. Stop the work when cancelled."""


class Script(Struct, frozen=True):
    """A loaded script. `name` is its task's name, and `file` where it was read from, if that is on this machine."""

    name: str
    body: str
    engine: Engine
    header: Header = field(default_factory=Header)
    file: Path | None = None

    def __repr__(self) -> str:
        return f"<script {self.name}>"

    async def run(self, parameters: Parameters | None = None) -> Any:
        """Run it once, here and now, up to its deadline. Timeouts and retries are for whoever calls this."""
        secrets = header_secrets(self.header)
        try:
            result = await self._run_until_deadline(parameters or {})
        except Exception as error:
            if masked := mask_error(error, secrets):
                raise masked from None
            raise
        return mask_value(result, secrets) if secrets else result

    def run_sync(self, parameters: Parameters | None = None) -> Any:
        return asyncio.run(self.run(parameters))

    async def _run_until_deadline(self, parameters: Parameters) -> Any:
        deadline = self.header.deadline
        if deadline is None:
            return await self.engine.run(self, parameters)
        if (left := deadline.timestamp() - time.time()) <= 0:
            raise Discard(f"The deadline in the header of {self.name}, {deadline.isoformat()}, has passed.")
        try:
            async with asyncio.timeout(left) as limit:
                return await self.engine.run(self, parameters)
        except TimeoutError:
            if limit.expired():
                raise Permanent(f"{self.name} ran past the deadline in its header, {deadline.isoformat()}.") from None
            raise
