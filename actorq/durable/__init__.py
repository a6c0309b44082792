"""Steps, waits and child jobs that are saved, so that a task goes on from where it was after a crash or a long wait."""

from actorq.durable.calls import call, call_all, call_all_sync, call_sync
from actorq.durable.steps import now, step, uuid
from actorq.durable.waits import sleep, sleep_sync, sleep_until, sleep_until_sync, wait_for, wait_for_sync

__all__ = [
    "call",
    "call_all",
    "call_all_sync",
    "call_sync",
    "now",
    "sleep",
    "sleep_sync",
    "sleep_until",
    "sleep_until_sync",
    "step",
    "uuid",
    "wait_for",
    "wait_for_sync",
]
