"""Where a message can be sent. The link turns these into the broker's names."""

import functools
from typing import Literal, NamedTuple

from actorq.model.placement import Placement


class Address(NamedTuple):
    kind: Literal["work", "ranked", "low", "raw", "mailbox", "rung", "dead", "inbox", "topic", "checkpoint"]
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


@functools.lru_cache(maxsize=1024)  # It is called for every job.
def work_queue(name: str) -> Address:
    return Address("work", name)


def ranked_queue(name: str) -> Address:
    """Where a queue's ordered, fair and urgent jobs go, a few at a time, so that they pass its plain backlog."""
    return Address("ranked", name)


def low_queue(name: str) -> Address:
    """The same for jobs of a negative priority, which workers start when they have no other."""
    return Address("low", name)


def placed_queue(name: str, placement: Placement) -> Address:
    ranked, _, low = worker_queues(name)
    return low if placement.is_low else ranked


@functools.lru_cache(maxsize=1024)
def worker_queues(name: str) -> tuple[Address, Address, Address]:
    """All the broker queues from which workers may take a queue's jobs, the most urgent first."""
    return ranked_queue(name), work_queue(name), low_queue(name)


def address_from_key(key: str) -> Address:
    """The reverse of `join_key(*address)`."""
    return Address._make(key.split("\n"))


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
