"""The options of one call."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypedDict, TypeVar

import msgspec
from msgspec import Struct

from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError, check_choice, check_count
from actorq.model.ids import new_id
from actorq.model.keys import UniqueKey, check_tags
from actorq.model.names import check_name, check_queue
from actorq.model.placement import UNPLACED, Placement, check_priority, check_weight
from actorq.model.times import Duration, instant, seconds

T = TypeVar("T")

MAX_LISTED = 10_000


class CallOptions(TypedDict, total=False):
    """The keywords of `task.options(...)` and `client.enqueue(...)`. None leaves one unset."""

    queue: str | None
    delay: Duration | None
    at: datetime | None
    deadline: datetime | Duration | None
    meta: Mapping[str, Any] | Struct | None
    id: str | None
    tags: Iterable[str] | None
    inherit_tags: bool | None
    timeout: Duration | None
    order_by: str | None
    fair_by: str | None
    weight: int | None
    priority: int | None


class Options(Struct, frozen=True):
    """`CallOptions`, checked. `delay` and `lifetime` count from the enqueue; `at` and `deadline` are instants."""

    queue: str = ""
    delay: float = 0.0
    at: float = 0.0
    lifetime: float = 0.0
    deadline: float = 0.0
    meta: bytes = b""
    id: str = ""
    tags: tuple[str, ...] = ()
    inherit_tags: bool = True
    unique: UniqueKey | None = None
    timeout: float = 0.0
    placement: Placement | None = None
    # Its task has a rate or concurrency limit, at which the dispatcher may have it wait without a trip to a worker.
    limited: bool = False

    def updated(self, given: CallOptions) -> "Options":
        if not given:
            return self
        check_keywords(given, CallOptions)
        changes: dict[str, Any] = {}
        if (queue := given.get("queue")) is not None:
            changes["queue"] = check_queue(queue)
        if (delay := given.get("delay")) is not None:
            changes.update(delay=seconds("delay", delay), at=0.0)
        if (at := given.get("at")) is not None:
            if delay is not None:
                raise ConfigError("Give delay or at, not both.")
            changes.update(at=instant("at", at), delay=0.0)
        if isinstance(deadline := given.get("deadline"), datetime):
            changes.update(deadline=instant("deadline", deadline), lifetime=0.0)
        elif deadline is not None:
            changes.update(lifetime=seconds("deadline", deadline, positive=True), deadline=0.0)
        if (meta := given.get("meta")) is not None:
            changes["meta"] = encode_meta(meta)
        if (job_id := given.get("id")) is not None:
            changes["id"] = check_name("job id", job_id)
        if (tags := given.get("tags")) is not None:
            changes["tags"] = check_tags([*self.tags, *check_list("tags", tags)])
        if (inherit_tags := given.get("inherit_tags")) is not None:
            changes["inherit_tags"] = bool(inherit_tags)
        if (timeout := given.get("timeout")) is not None:
            changes["timeout"] = seconds("timeout", timeout, positive=True)
        if placed := _placement_changes(given):
            changes["placement"] = msgspec.structs.replace(self.placement or UNPLACED, **placed)
        return msgspec.structs.replace(self, **changes)

    def make_job(
        self,
        task: str,
        args: bytes,
        now: float,
        trace: dict[str, str] | None,
        by_name: bool = False,
        hints: bytes = b"",
    ) -> Envelope:
        """Make the job that a call with these options becomes at `now`."""
        due_at = now + self.delay if self.delay else self.at
        deadline = now + self.lifetime if self.lifetime else self.deadline
        job_id, tags = self.id or new_id(), self.tags
        job = Envelope(job_id, task, self.queue, args, now, trace, due_at, deadline, self.meta, by_name, tags)
        job.unique, job.hints, job.timeout = self.unique, hints, self.timeout
        job.placement = self.placement
        return job


def _placement_changes(given: CallOptions) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if (order_key := given.get("order_by")) is not None:
        changes["order_key"] = check_name("key for order_by", order_key)
    if (fair_key := given.get("fair_by")) is not None:
        changes["fair_key"] = check_name("key for fair_by", fair_key)
    if (weight := given.get("weight")) is not None:
        changes["weight"] = check_weight(weight)
    if (priority := given.get("priority")) is not None:
        changes["priority"] = check_priority(priority)
    return changes


def encode_meta(meta: object) -> bytes:
    try:
        written = values.encode_finite(meta)
    except values.CODEC_ERRORS as error:
        raise ConfigError(f"meta must hold JSON values: {error}.") from None
    if not written.startswith(b"{"):
        raise ConfigError(f"meta must be a mapping or a struct, not {type(meta).__name__}.")
    if len(written) > values.MAX_META_BYTES:
        raise ConfigError(values.too_large("meta", len(written), values.MAX_META_BYTES))
    return written


def check_keywords(given: Mapping[str, object], allowed: type) -> None:
    for name in given.keys() - allowed.__annotations__.keys():
        check_choice("option", name, allowed.__annotations__)


def check_list(option: str, items: Iterable[T]) -> list[T]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise ConfigError(f"{option} must be a list, as in {option}=[{items!r}].")
    return list(items)


def check_limit(limit: int) -> int:
    return check_count("limit", limit, MAX_LISTED, "Read a longer list page by page.")
