"""A RabbitMQ node with the limits and the policy of a managed service: Amazon MQ's documented defaults."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from devkit.ports import LOOPBACK
from devkit.rabbitmq import RabbitNode

MAX_MESSAGE_SIZE = 512 << 10
CONSUMERS_PER_CHANNEL = 10
POLICY = {"max-length": 500_000, "overflow": "reject-publish"}
LIMITS = {"max-queues": 100}
EVERYTHING = {"configure": ".*", "write": ".*", "read": ".*"}


class ManagedNode(RabbitNode):
    """`url` is the default virtual host, with those defaults.

    `vhosts` adds others, each with any of its own "policy", "limits" and "rights", which are those of the user guest.
    """

    def __init__(self, vhosts: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        limits = {"max_message_size": MAX_MESSAGE_SIZE, "consumer_max_per_channel": CONSUMERS_PER_CHANNEL}
        super().__init__(config={name: str(value) for name, value in limits.items()})
        self._vhosts = {"/": {}, **(vhosts or {})}

    def url_of(self, vhost: str) -> str:
        return f"amqp://guest:guest@{LOOPBACK}:{self.port}/{quote(vhost, safe='')}"

    def _write_files(self) -> None:
        definitions = self._workspace.folder / "definitions.json"
        definitions.write_text(json.dumps(self._definitions()))
        self._config["load_definitions"] = str(definitions)
        super()._write_files()

    def _definitions(self) -> dict[str, Any]:
        vhosts, every_queue = self._vhosts.items(), {"name": "default", "pattern": ".*", "apply-to": "queues"}
        return {
            "users": [{"name": "guest", "password": "guest", "tags": []}],
            "vhosts": [{"name": name} for name in self._vhosts],
            "permissions": [{"vhost": name, "user": "guest", **its.get("rights", EVERYTHING)} for name, its in vhosts],
            "policies": [
                {"vhost": name, **every_queue, "priority": 0, "definition": its.get("policy", POLICY)}
                for name, its in vhosts
            ],
            "parameters": [
                {"vhost": name, "component": "vhost-limits", "name": "limits", "value": its.get("limits", LIMITS)}
                for name, its in vhosts
            ],
        }
