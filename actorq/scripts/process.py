"""Runs a command in a process group of its own, none of which outlives the job or the worker.

The event loop's own subprocesses are not used: uvloop forks the whole worker for each, and both loops
wait for pipes that a background process may hold for ever.
"""

import asyncio
import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import anyio

from actorq.link.tasks import in_own_thread

OUTPUT_BYTES = 32 << 10
# How long a script's last output may trail its exit, as it does through `tee`.
DRAIN_TIMEOUT = 1.0
# Shell scripts redirect the descriptors below this as they please.
_FIRST_SAFE_DESCRIPTOR = 100


class Tail:
    """The last OUTPUT_BYTES of a stream. `dropped` counts the bytes before those."""

    def __init__(self) -> None:
        self.kept = b""
        self.dropped = 0

    def add(self, chunk: bytes) -> None:
        joined = self.kept + chunk
        self.kept = joined[-OUTPUT_BYTES:]
        self.dropped += len(joined) - len(self.kept)


async def run_process(
    command: Sequence[str],
    env: Mapping[str, str],
    directory: Path | None,
    tails: Iterable[Tail],
    shared: Sequence[int] = (),
) -> int:
    """Run a command and give its exit status. Without `tails` it uses our stdout and stderr. It inherits `shared`."""
    with contextlib.ExitStack() as stack:
        lifeline = _lifeline(stack)
        streams = [_Stream(stack, tail) for tail in tails]
        with contextlib.ExitStack() as theirs:
            stdout, stderr = [theirs.enter_context(stream.writer) for stream in streams] or (None, None)
            process = subprocess.Popen(
                list(map(_utf8, command)),
                env={_utf8(name): _utf8(value) for name, value in env.items()},
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=(lifeline, *shared),
                start_new_session=True,
            )
        try:
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -process.pid)
            await _exit_of(process, stack)
            if unfinished := [stream.ended for stream in streams if not stream.ended.done()]:
                await asyncio.wait(unfinished, timeout=DRAIN_TIMEOUT)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS raises the second for zombies.
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):  # It may be stuck in the kernel.
                process.wait(DRAIN_TIMEOUT)
        return process.returncode


def hidden_file(content: bytes, stack: contextlib.ExitStack) -> int:
    """A descriptor to read `content` from. It has no name, and shows in no command line."""
    in_memory = hasattr(os, "memfd_create")  # Not even on Linux does every build have it: conda-forge's does not.
    with os.fdopen(os.memfd_create("script"), "w+b") if in_memory else tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        return _safe_copy(file.fileno(), stack)


def _utf8(text: str) -> bytes:
    """Encode as UTF-8, in which the script was written, whatever the worker's locale."""
    return text.encode(errors="surrogateescape")


def _safe_copy(descriptor: int, stack: contextlib.ExitStack) -> int:
    copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_SAFE_DESCRIPTOR)
    stack.callback(os.close, copy)
    return copy


def _lifeline(stack: contextlib.ExitStack) -> int:
    """One end of a pipe. Once it has an owner, Linux kills that if this process dies and the other end closes."""
    reader, writer = os.pipe()
    stack.callback(os.close, writer)
    try:
        if sys.platform == "linux":
            fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
        return _safe_copy(reader, stack)
    finally:
        os.close(reader)


class _Stream:
    def __init__(self, stack: contextlib.ExitStack, tail: Tail) -> None:
        self._loop = asyncio.get_running_loop()
        self._tail = tail
        self._reader, writer = os.pipe()
        self.writer = stack.enter_context(os.fdopen(writer, "wb", buffering=0))
        self.ended: asyncio.Future[None] = self._loop.create_future()
        stack.callback(os.close, self._reader)
        stack.callback(self._loop.remove_reader, self._reader)
        self._loop.add_reader(self._reader, self._read)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if chunk := os.read(self._reader, 1 << 16):
                self._tail.add(chunk)
            else:
                self._loop.remove_reader(self._reader)
                self.ended.set_result(None)


async def _exit_of(process: subprocess.Popen[bytes], stack: contextlib.ExitStack) -> None:
    try:
        handle = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # Not Linux, or a sandbox that lacks the call.
        await in_own_thread(process.wait)
        return
    stack.callback(os.close, handle)
    await anyio.wait_readable(handle)
