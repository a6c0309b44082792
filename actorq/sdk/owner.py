"""What a task needs of the app or group that it is registered on."""

from collections.abc import Sequence
from typing import Protocol

from actorq.client.client import BaseClient
from actorq.model.envelope import Envelope
from actorq.model.values import Codecs
from actorq.wire.groups import Seal


class Owner(Protocol):
    def client(self) -> BaseClient: ...

    def known_codecs(self) -> Codecs: ...

    def on_commit(self, jobs: Sequence[Envelope], seal: Seal | None, using: str | None) -> None:
        """Stage the jobs in the transaction on database `using`. A workflow's come with its `seal`."""
