"""Finds secrets that were sent by name without encryption, so that the ledger need never store them."""

import contextlib
from collections.abc import Sequence
from typing import Any

import msgspec

from actorq.model.envelope import Envelope
from actorq.model.secret import PLACEHOLDER
from actorq.model.values import CODEC_ERRORS, is_encrypted
from actorq.wire.messages import OnlyIf, TaskInfo


def exposed(task: TaskInfo, job: Envelope) -> tuple[str, ...]:
    """The arguments that surely show a secret. A worker, which has the task's types, finds any others."""
    found: dict[str, None] = {}
    if task.secrets:
        with contextlib.suppress(*CODEC_ERRORS):
            given = msgspec.json.decode(job.args, type=dict[str, msgspec.Raw])
            hints = msgspec.json.decode(job.hints or b"{}", type=dict[str, msgspec.Raw])
            for name, *path in task.secrets:
                if not isinstance(name, str) or name not in given or is_encrypted(bytes(hints.get(name, b""))):
                    continue
                if _has_value(msgspec.json.decode(given[name]), path):
                    found[name] = None
    return tuple(found)


def explain(task: str, names: Sequence[str]) -> str:
    return (
        f"Argument {names[0]!r} of {task} has a secret that was not encrypted. "
        "Wrap it in Secret(...), in a Python client."
    )


def _has_value(data: Any, path: Sequence[str | OnlyIf | None]) -> bool:
    if not path:
        return data not in (None, PLACEHOLDER)
    if isinstance(step := path[0], OnlyIf):
        has_tags = all(any(each in allowed for each in _parts(data, key)) for key, allowed in step.tags)
        return has_tags and type(data).__name__ not in step.not_types and _has_value(data, path[1:])
    return any(_has_value(each, path[1:]) for each in _parts(data, step))


def _parts(data: Any, step: str | None) -> list[Any]:
    if isinstance(data, dict):
        return list(data.values()) if step is None else [data.get(step)]
    if not isinstance(data, list):
        return []
    return data if step is None else data[int(step) : int(step) + 1] if step.isdecimal() else []
