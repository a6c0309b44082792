"""What a process says about itself when `doctor` asks."""

import os
import socket

from actorq.wire.messages import About


def about_this_process(now: float) -> About:
    return About(f"{socket.gethostname()}:{os.getpid()}", installed_version(), now)


def installed_version() -> str:
    """Empty if actorq runs from a folder that was not installed."""
    import importlib.metadata  # Here, so that no producer pays for it at its start.

    return next((each.version for each in importlib.metadata.distributions(name="actorq")), "")
