"""Turns calls into jobs, adding what they take from the place where they are enqueued."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from actorq.client.request import Request
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError
from actorq.model.keys import MAX_TAGS
from actorq.model.options import encode_meta
from actorq.telemetry import tracing
from actorq.wire.messages import Turn


class Parent(Protocol):
    job: Envelope
    turn: Turn


# The attempt in which this code runs, if any.
running: ContextVar[Parent] = ContextVar("actorq_attempt")


class NewJob(Struct):
    """What an `on_enqueue` hook is given. It may change `meta`, return more of it, or raise to refuse the job."""

    id: str
    task: str
    tags: tuple[str, ...]
    meta: dict[str, Any]
    _args: bytes

    @property
    def args(self) -> dict[str, Any]:
        return msgspec.json.decode(self._args, type=dict[str, Any])


EnqueueHook = Callable[[NewJob], Mapping[str, Any] | Struct | None]


class JobMaker:
    """Reads the caller's context once, for any number of calls."""

    def __init__(self, hooks: Sequence[EnqueueHook]) -> None:
        parent = running.get(None)
        self._hooks = hooks
        self._trace = tracing.capture()
        self._meta = parent.job.meta if parent else b""
        self._parent = parent.job.id if parent else ""
        self._stamps = parent.turn.stamps if parent else None

    def make_job(self, request: Request[Any], now: float, job_id: str = "") -> Envelope:
        job = request.options.make_job(request.name, request.args, now, self._trace, request.by_name, request.hints)
        if job_id:
            job.id = job_id
        if self._parent and (job.unique or job.by_name):
            job.parent = self._parent
        if self._stamps and request.options.inherit_tags:
            job.inherited = self._stamps
            if len(self._stamps.keys() | job.tags) > MAX_TAGS:
                raise ConfigError(
                    f"With its parent's, this job has over {MAX_TAGS} tags. Use options(inherit_tags=False)."
                )
        if self._hooks or (self._meta and job.meta):
            job.meta = self._fill_meta(job)
        elif self._meta:
            job.meta = self._meta
        return job

    def _fill_meta(self, job: Envelope) -> bytes:
        """The call's own meta goes over its parent's, and the hooks' over both."""
        inherited, own = (msgspec.json.decode(meta or b"{}") for meta in (self._meta, job.meta))
        new = NewJob(job.id, job.task, job.tags, inherited | own, job.args)
        for hook in self._hooks:
            if (more := hook(new)) is not None:
                new.meta.update(msgspec.json.decode(encode_meta(more)))
        return encode_meta(new.meta) if new.meta else b""
