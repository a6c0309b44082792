"""Sleeps and waits for signals. A job that waits holds no slot."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar, overload

from actorq.client.sync import complete
from actorq.durable.reply import pause
from actorq.durable.run import Run, run_for_wait
from actorq.durable.saved import Arguments
from actorq.durable.suspension import Wait
from actorq.model.errors import ConfigError
from actorq.model.names import check_name
from actorq.model.steps import Awaited, SavedStep
from actorq.model.times import Duration, instant, seconds
from actorq.model.values import Refused, ValueType

T = TypeVar("T")
# `str` is a sequence too, so a type checker needs these spelt out.
Names = list[str] | tuple[str, ...]

MOST_NAMES = 100


async def sleep(duration: Duration) -> None:
    """Go on after this long, counted from when the job first got here."""
    await _sleep("sleep", seconds("duration", duration), blocking=False)


def sleep_sync(duration: Duration) -> None:
    complete(_sleep("sleep", seconds("duration", duration), blocking=True))


async def sleep_until(when: datetime) -> None:
    await _sleep("sleep_until", instant("when", when), blocking=False)


def sleep_until_sync(when: datetime) -> None:
    complete(_sleep("sleep_until", instant("when", when), blocking=True))


async def _sleep(name: str, amount: float, *, blocking: bool) -> None:
    run = run_for_wait(name)
    with run.suspension.working():
        await run.start(blocking=blocking)
        call, saved = run.find("sleep", name, Arguments(repr(amount)))
        if saved is None:
            with run.lock:
                saved = run.new_step(call)
                saved.due_at = saved.at + amount if name == "sleep" else amount
                run.save(saved)
        while (left := saved.due_at - run.now()) > 0:
            if left < run.attempt.host.longest_pause:
                await pause(run.attempt, left, blocking=blocking)
            else:
                await run.suspension.park(Wait("it sleeps", saved.due_at), blocking=blocking)


@overload
async def wait_for(name: str, kind: type[T], /, *, timeout: Duration | None = None) -> T: ...
@overload
async def wait_for(name: str, kind: object = Any, /, *, timeout: Duration | None = None) -> Any: ...
@overload
async def wait_for(names: Names, kind: type[T], /, *, timeout: Duration | None = None) -> tuple[str, T]: ...
@overload
async def wait_for(names: Names, kind: object = Any, /, *, timeout: Duration | None = None) -> tuple[str, Any]: ...
async def wait_for(names: str | Names, kind: object = Any, /, *, timeout: Duration | None = None) -> Any:
    """The value of the oldest unread signal with this name, as `kind`. Raises TimeoutError after `timeout`.

    With a list of names it waits for the first, and gives its name and its value.
    """
    return await _wait_for(names, kind, timeout, blocking=False)


@overload
def wait_for_sync(name: str, kind: type[T], /, *, timeout: Duration | None = None) -> T: ...
@overload
def wait_for_sync(name: str, kind: object = Any, /, *, timeout: Duration | None = None) -> Any: ...
@overload
def wait_for_sync(names: Names, kind: type[T], /, *, timeout: Duration | None = None) -> tuple[str, T]: ...
@overload
def wait_for_sync(names: Names, kind: object = Any, /, *, timeout: Duration | None = None) -> tuple[str, Any]: ...
def wait_for_sync(names: str | Names, kind: object = Any, /, *, timeout: Duration | None = None) -> Any:
    return complete(_wait_for(names, kind, timeout, blocking=True))


async def _wait_for(given: str | Names, kind: object, timeout: Duration | None, *, blocking: bool) -> Any:
    names = _check_names(given)
    limit = None if timeout is None else seconds("timeout", timeout)
    run = run_for_wait("wait_for")
    value_type = run.value_type(kind)
    with run.suspension.working():
        await run.start(blocking=blocking)
        call, saved = run.find("signal", "\n".join(names))
        is_new = saved is None
        if saved is None:
            with run.lock:
                saved = run.new_step(call)
                saved.state, saved.due_at = "waiting", 0.0 if limit is None else saved.at + limit
                run.save(saved)
        if saved.state == "failed":
            run.raise_saved(saved)
        if saved.state == "waiting":
            await _receive(run, saved, names, value_type, is_new=is_new, blocking=blocking)
        assert saved.signal is not None
        try:
            value = value_type.read(saved.value, saved.hints)
        except Refused as refused:
            run.bury(
                f"signal {saved.signal[0]!r}, which it has read before, no longer fits: {refused.explain('value')}"
            )
        return value if isinstance(given, str) else (saved.signal[0], value)


async def _receive(
    run: Run, wait: SavedStep, names: Sequence[str], value_type: ValueType, *, is_new: bool, blocking: bool
) -> None:
    """Put the signal into `wait`, or raise TimeoutError."""
    listed = " or ".join(map(repr, names))
    while not _read_signal(run, wait, names, value_type, 0.0 if is_new else wait.due_at):
        if 0 < wait.due_at <= run.loaded_at:
            run.fail(wait, error := TimeoutError(f"No signal {listed} came in time."))
            raise error
        if not 0 < wait.due_at <= run.now():
            reason = f"it waits for signal {listed}"
            await run.suspension.park(Wait(reason, wait.due_at, Awaited(tuple(names))), blocking=blocking)
        await run.load(blocking=blocking)


def _read_signal(run: Run, wait: SavedStep, names: Sequence[str], value_type: ValueType, sent_by: float) -> bool:
    """Returns whether there was one. A signal that was sent after `sent_by` is left for a later wait."""
    with run.lock:
        while queues := [run.signals[name] for name in names if run.signals[name]]:
            oldest = min(queues, key=lambda queue: queue[0][0])
            if 0 < sent_by < oldest[0][1].at:
                break
            signal = oldest.popleft()[1]
            try:
                value_type.read(signal.value, signal.hints)
            except Refused as refused:
                run.drop(signal, f"signal {signal.name!r} does not fit: {refused.explain('value')}")
                continue
            wait.state, wait.signal = "done", (signal.name, signal.id)
            run.save(wait)  # Without the value, which the ledger has.
            wait.value, wait.hints = signal.value, signal.hints
            return True
    return False


def _check_names(given: str | Names) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not 1 <= len(names) <= MOST_NAMES:
        raise ConfigError(f"wait_for takes a signal's name, or a list of 1 to {MOST_NAMES} names.")
    return sorted({check_name("signal name", name) for name in names})
