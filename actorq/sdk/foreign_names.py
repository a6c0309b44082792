"""What actorq calls the task methods of Celery and Dramatiq, for the error that a newcomer gets from one."""

from typing import NoReturn

_ENQUEUE = "{task}.enqueue_sync(...), or `await {task}.enqueue(...)`"
_WITH_OPTIONS = "{task}.options(delay=..., queue=...).enqueue_sync(...), or await its enqueue(...)"
_BIND = "{task}.bind(...)"

_EQUIVALENTS = {
    "delay": _ENQUEUE,
    "send": _ENQUEUE,
    "apply_async": _WITH_OPTIONS,
    "send_with_options": _WITH_OPTIONS,
    "delay_on_commit": "{task}.enqueue_on_commit(...)",
    "s": _BIND,
    "si": _BIND,
    "message": _BIND,
    "retry": "`raise Retryable(after=...)` in the task",
}


def raise_missing(task: str, attribute: str) -> NoReturn:
    """Raise the AttributeError for an attribute that a task lacks, with actorq's equivalent if there is one."""
    equivalent = _EQUIVALENTS.get(attribute)
    fix = f" Use {equivalent.format(task=task)}." if equivalent else ""
    raise AttributeError(f"The task {task} has no attribute {attribute!r}.{fix}")
