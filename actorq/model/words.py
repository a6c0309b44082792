"""Wording that several parts share."""

import signal

PAST = {
    "ack": "acked",
    "bury": "buried",
    "cancel": "cancelled",
    "delay": "delayed",
    "delete": "deleted",
    "kick": "kicked",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with code {status}"
