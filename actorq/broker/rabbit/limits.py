"""The broker's limits. AMQP has no way to ask for them, so they are read from its refusals."""

import re
from dataclasses import dataclass

from actorq.broker.port import SMALL_MESSAGE_BYTES


@dataclass
class Limits:
    """What every new connection assumes. Going over either of these costs the connection, so they are remembered."""

    small_message_bytes: int = SMALL_MESSAGE_BYTES
    consumers_per_channel: int = 10  # Amazon MQ's default.

    def learn(self, refusal: str) -> None:
        if size := message_limit(refusal):
            self.small_message_bytes = min(size, self.small_message_bytes)
        if found := re.search(r"maximum \((\d+)\) of consumers per channel", refusal):
            self.consumers_per_channel = int(found[1])


def message_limit(refusal: str) -> int | None:
    """The broker's `max_message_size`, if that is what the refusal is about."""
    found = re.search(r"is larger than (?:configured )?max size (\d+)", refusal)
    return int(found[1]) if found else None
