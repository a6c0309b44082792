"""What a task needs of the app or group that it is registered on."""

from collections.abc import Callable
from typing import Protocol

from actorq.client.client import BaseClient
from actorq.model.values import Codecs


class Owner(Protocol):
    def client(self) -> BaseClient: ...

    def known_codecs(self) -> Codecs: ...

    def on_commit(self, action: Callable[[], object], using: str | None) -> None: ...
