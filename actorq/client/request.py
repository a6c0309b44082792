"""Calls of tasks, and how they become jobs, with what they take from the place where they are enqueued."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from actorq.client.running import running
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError
from actorq.model.keys import MAX_TAGS
from actorq.model.options import Options, encode_meta
from actorq.model.values import is_encrypted
from actorq.telemetry import tracing

R_co = TypeVar("R_co", covariant=True)


class Request(Generic[R_co]):
    """A call with its arguments encoded. Unless it is `by_name`, its task's own options are already in it."""

    __slots__ = ("args", "by_name", "hints", "name", "options")

    def __init__(self, name: str, args: bytes, options: Options, *, by_name: bool, hints: bytes = b"") -> None:
        self.name = name
        self.args = args
        self.hints = hints
        self.options = options
        self.by_name = by_name

    def is_plain(self, job: Envelope) -> bool:
        """Whether the job that this call became may go straight to its work queue."""
        held_back = (
            job.due_at > job.enqueued_at
            or job.membership
            or job.unique
            or (job.hints and is_encrypted(job.hints))  # The dispatcher keeps it from workers that are too old.
            or (job.placement and not job.placement.is_plain)
        )
        return not (held_back or job.by_name or job.tags or job.inherited or self.options.id or self.options.limited)

    def as_by_name(self) -> "Request[Any]":
        """The same call for use after a deploy, when the task's options are those that its code has by then."""
        return self

    def __repr__(self) -> str:
        return f"<call of {self.name}>"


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
    """Makes jobs from calls. It reads the caller's context once, for any number of them."""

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
        """Merge meta in this order, in which later values win: the parent's, the call's, the hooks'."""
        inherited, own = (msgspec.json.decode(meta or b"{}") for meta in (self._meta, job.meta))
        new = NewJob(job.id, job.task, job.tags, inherited | own, job.args)
        for hook in self._hooks:
            if (more := hook(new)) is not None:
                new.meta.update(msgspec.json.decode(encode_meta(more)))
        return encode_meta(new.meta) if new.meta else b""
