"""A job's error as text. An exception is the user's object, and any of its attributes may raise."""

import asyncio
import concurrent.futures
import contextlib
import dis
import os
import traceback
from pathlib import Path

from actorq.model.masking import mask_revealed
from actorq.model.outcomes import leaves

ERROR_CHARS = 2000
TRACEBACK_CHARS = 16_000

_OURS = f"{Path(__file__).parents[2]}{os.sep}"
_PLUMBING = (contextlib.__file__, *asyncio.__path__, *concurrent.futures.__path__)
_ASSIGN = dis.opmap["STORE_ATTR"]


def describe(error: BaseException) -> str:
    """Its type and message, and for a group, those of its members."""
    text = _headline(error)
    if isinstance(error, BaseExceptionGroup):
        text += f": {'; '.join(dict.fromkeys(map(_headline, leaves(error))))}"
    return clip(text, ERROR_CHARS)


def message_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def format_traceback(error: BaseException) -> str:
    """Shows the user's code, and not the way to it."""
    try:
        report = traceback.TracebackException.from_exception(error)
        pending = [report]
        while pending:
            part = pending.pop()
            part.stack[:] = _without_ours(part.stack)
            pending += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
        text = "".join(report.format())
    except Exception:
        frames = traceback.format_list(_without_ours(traceback.extract_tb(error.__traceback__)))
        text = f"Traceback (most recent call last):\n{''.join(frames)}{describe(error)}\n"
    return clip(text, TRACEBACK_CHARS)


def unmasked(error: BaseException) -> BaseException:
    """The error that the user's code raised, where Python has put another in its place on the way up."""
    while (original := error.__context__) is not None:
        raised_in, was_assigning, entry = "", False, error.__traceback__
        while entry is not None:
            code = entry.tb_frame.f_code
            raised_in = code.co_filename
            # contextlib assigns to an error's traceback, which a frozen dataclass refuses.
            was_assigning |= raised_in == contextlib.__file__ and code.co_code[entry.tb_lasti] == _ASSIGN
            entry = entry.tb_next
        # No coroutine lets a StopIteration through.
        replaced = type(error) is RuntimeError and isinstance(original, StopIteration) and raised_in.startswith(_OURS)
        if not (replaced or was_assigning):
            break
        error = original
    return error


def clip(text: str, limit: int) -> str:
    """Mask the attempt's secrets, keep both ends, and escape what is not valid UTF-8."""
    text = mask_revealed(text)  # First, or half a secret could be left.
    if len(text) > limit:
        text = f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
    return text.encode(errors="backslashreplace").decode()


def _headline(error: BaseException) -> str:
    """actorq's own errors go by the names that users import, without the modules behind them."""
    kind = type(error)
    try:
        text = "".join(traceback.format_exception_only(error)).strip()
    except Exception:
        text = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
        text = f"{text}: {message_of(error)}".removesuffix(": ")
    return text.removeprefix(f"{kind.__module__}.") if kind.__module__.startswith("actorq.") else text


def _without_ours(frames: list[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    """The standard library's frames count as ours where it was we who called it."""
    kept, ours = [], False
    for frame in frames:
        ours = frame.filename.startswith(_OURS) or (ours and frame.filename.startswith(_PLUMBING))
        if not ours:
            kept.append(frame)
    return kept
