"""What may be used as a name. The rules keep names safe in the broker, the store and a terminal."""

import re

from actorq.model.errors import ConfigError

DEFAULT_QUEUE = "default"
MAX_NAME_BYTES = 200

_QUEUE = re.compile(r"[A-Za-z0-9_.:-]{1,128}")
# No dot: it separates the namespace from the rest of a name, so two namespaces cannot overlap.
_NAMESPACE = re.compile(r"(?!amq$)[A-Za-z0-9_-]{1,64}")


def check_queue(name: str) -> str:
    if not isinstance(name, str) or not _QUEUE.fullmatch(name):
        raise ConfigError(f"{name!r:.150} cannot name a queue. Use 1 to 128 letters, digits, '_', '.', ':' or '-'.")
    return name


def check_namespace(name: str) -> str:
    if not isinstance(name, str) or not _NAMESPACE.fullmatch(name):
        raise ConfigError(
            f"{name!r} cannot name a namespace. Use 1 to 64 letters, digits, '_' or '-', other than 'amq'."
        )
    return name


def check_name(what: str, name: str) -> str:
    """Check a task name, a job id or the like: any short printable text."""
    if not isinstance(name, str):
        raise ConfigError(f"A {what} must be a string, not {type(name).__name__}.")
    if not name or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
        raise ConfigError(f"{name[:40]!r} cannot be a {what}. Use 1 to {MAX_NAME_BYTES} bytes of printable text.")
    return name
