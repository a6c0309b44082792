"""Subprocesses that jobs have started."""

import contextlib

import psutil


def kill_descendants(pid: int) -> None:
    """Before a worker process is ended by force. They would run on, beside their jobs' next attempts."""
    with contextlib.suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                descendant.kill()
