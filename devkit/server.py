"""What the throwaway servers share."""

import abc
from contextlib import ExitStack
from typing import Self

from devkit.workspace import Process, Workspace


class Server(abc.ABC):
    """A server with a folder of its own. `with` starts it and removes it."""

    kind: str
    _server: Process | None = None

    def __enter__(self) -> Self:
        self._workspace = Workspace(self.kind)
        with ExitStack() as if_it_fails:
            if_it_fails.push(self)
            self._prepare()
            self.start()
            if_it_fails.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    def start(self) -> None:
        """Return once it answers. After `kill` or `stop`, it keeps its ports and whatever it had saved."""
        if not (self._server and self._server.running):
            self._launch()

    def kill(self) -> None:
        """Crash the server with SIGKILL."""
        if self._server:
            self._workspace.kill(self._server)

    def stop(self) -> None:
        """Shut the server down in good order."""
        if self._server:
            self._workspace.stop(self._server)

    @abc.abstractmethod
    def _prepare(self) -> None:
        """Install it, and fill its folder."""

    @abc.abstractmethod
    def _launch(self) -> None:
        """Spawn `_server`, and wait until that answers."""
