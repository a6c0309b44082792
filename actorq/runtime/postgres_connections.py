"""Connecting to PostgreSQL, for the store and the outbox: default options, poolers, and what a failure means."""

import re
from typing import Any

from actorq.model.errors import driver_message

# A URL can override these. They turn a host that has vanished into an error within about 15 s.
CONNECT_OPTIONS = {
    "application_name": "actorq",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "2",
    "tcp_user_timeout": "15000",
}
PRIMARY_ONLY = {"target_session_attrs": "read-write"}

# libpq gives a failed connection no error code, so these are patterns of its text, each with the fix.
_REFUSALS = {
    "statement pooling mode": "Set the pooler's pool_mode to transaction or session.",
    "unsupported startup parameter": "Remove it from the URL, or add it to the pooler's ignore_startup_parameters.",
    "no such database|bouncer config error": "Correct the name, or add it to the pooler's [databases].",
    "no such user": "Correct the name, or add it to the pooler's auth_file.",
    "permission denied for database": "Grant the user CONNECT and CREATE on it.",
    "pg_hba.conf": "Allow this host in pg_hba.conf, or set the sslmode that it asks for.",
    "does not support SSL|certificate verify failed|does not match host name": "Check sslmode and sslrootcert.",
    "authentication failed|no password supplied|not permitted to log in|does not exist|permission denied|invalid ": "",
}
_OUTAGES = {
    "too many clients|remaining connection slots": "Raise the server's max_connections.",
    "too many connections for": "Raise its CONNECTION LIMIT.",
    "no more connections allowed": "Raise the pooler's max_client_conn.",
    "query_wait_timeout": "Raise the pooler's default_pool_size, if its server is up.",
    "read-only": "Unless a failover is under way, name the primary, with default_transaction_read_only off.",
}


def is_refusal(error: BaseException) -> bool:
    """Whether the server or its pooler refused for a reason that waiting will not change."""
    return any(re.search(pattern, str(error)) for pattern in _REFUSALS)


def explain(error: Exception) -> str:
    """A database driver's error as a sentence, followed by the setting to change if that is known."""
    text = str(getattr(error, "orig", error))
    fixes = (fix for pattern, fix in (_REFUSALS | _OUTAGES).items() if re.search(pattern, text))
    return f"{driver_message(error)}. {next(fixes, '')}".strip()


def is_direct(connection: Any) -> str:
    """A SQL condition that is false behind a pooler, which gives a psycopg connection a made-up process id."""
    return f"pg_backend_pid() = {connection.info.backend_pid:d}"
