"""Where a message can be sent. The link turns these into the broker's names."""

from typing import Literal, NamedTuple


class Address(NamedTuple):
    kind: Literal["work", "raw", "mailbox", "rung", "dead", "inbox", "topic", "checkpoint"]
    name: str


DISPATCHER = Address("mailbox", "dispatcher")
SCHEDULER = Address("mailbox", "scheduler")
COORDINATOR = Address("mailbox", "coordinator")
TAGS = Address("mailbox", "tags")
BATCHES = Address("mailbox", "batches")
ACTORS = (DISPATCHER, SCHEDULER, COORDINATOR, TAGS, BATCHES)
FEED_STATE = Address("checkpoint", "cancels")

DEAD_LETTERS = Address("dead", "letters")
IDLE_WORKERS = Address("topic", "idle")


def work_queue(name: str) -> Address:
    return Address("work", name)


def raw_queue(name: str) -> Address:
    """Where a queue's jobs with no task wait, out of the workers' way."""
    return Address("raw", name)


def rung(seconds: int) -> Address:
    """A queue that holds each message for `seconds`, then passes it to the scheduler."""
    return Address("rung", str(seconds))


def feed_topic(actor: Address) -> Address:
    return Address("topic", actor.name)


def inbox(name: str) -> Address:
    """A private queue that lasts as long as its owner's connection."""
    return Address("inbox", name)
