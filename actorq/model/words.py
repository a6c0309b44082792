"""Wording that the command line and the dashboard share."""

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
