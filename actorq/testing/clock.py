"""The harness's clock, which stands still unless the test moves it or has patched `time.time()`."""

import ctypes
import time
from types import BuiltinFunctionType


def real_seconds() -> float:
    """Monotonic time, from a source that the libraries which freeze time leave alone."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


# Some libraries patch the clock inside the interpreter, perhaps before this import. They leave the C library's alone.
_real_time = ctypes.PYFUNCTYPE(ctypes.c_long, ctypes.c_void_p)(("time", ctypes.PyDLL(None)))
_TOLERANCE = 2.0


class HarnessClock:
    def __init__(self) -> None:
        self.advanced = 0.0
        self._opened_at = float(_real_time(None))

    def now(self) -> float:
        shown = time.time()
        is_real = isinstance(time.time, BuiltinFunctionType) and abs(shown - _real_time(None)) < _TOLERANCE
        return (self._opened_at if is_real else shown) + self.advanced


class RunningClock(HarnessClock):
    """For `memory://`, where time passes by itself."""

    def now(self) -> float:
        return time.time() + self.advanced
