"""Virtual time, and chance that follows a seed."""

import asyncio
import contextlib
import random
import secrets
import sys
import time
from types import SimpleNamespace

import pytest

from actorq.model import ids

EPOCH = 1_800_000_000.0
# Idle polling would be most of a history's cost.
SLOWED = {"actorq.runtime.loop.LONGEST_SLEEP": 1e9}


class Loop(asyncio.BaseEventLoop):
    """Where another loop would wait, it moves its clock."""

    def __init__(self):
        super().__init__()
        self._now, self._clock_resolution, self._selector = 1.0, 1e-6, self

    def time(self):
        return self._now

    def select(self, timeout):
        self._now += timeout
        return ()

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass


def now():
    return EPOCH + asyncio.get_running_loop().time()


@contextlib.contextmanager
def virtual(loop, chance):
    """Give the client and the link the loop's time and the seed's chance. The worker is handed its clock."""
    stand_ins = {
        time: SimpleNamespace(**vars(time) | {"time": lambda: EPOCH + loop.time(), "monotonic": loop.time}),
        random: chance,
        secrets: SimpleNamespace(
            token_hex=lambda size: chance.randbytes(size).hex(), choice=chance.choice, randbits=chance.getrandbits
        ),
    }
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("actorq.")]
    modules = [module for module in modules if not module.__name__.startswith("actorq.worker")]
    with pytest.MonkeyPatch.context() as patch:
        for real, stand_in in stand_ins.items():
            for module in modules:
                if vars(module).get(real.__name__) is real:
                    patch.setattr(module, real.__name__, stand_in)
        for name, value in SLOWED.items():
            patch.setattr(name, value)
        patch.setattr(ids, "_current", (0.0, "", None))
        yield
