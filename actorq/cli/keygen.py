"""The command that makes a key for secrets."""

from actorq.model.values.encryption import new_key


def keygen() -> None:
    """Print a new key for ACTORQ_SECRET_KEYS. Needs no broker."""
    print(new_key())
