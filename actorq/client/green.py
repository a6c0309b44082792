"""An event loop for a process whose threads are greenlets, as they are under gevent and eventlet."""

import _thread
import asyncio
import inspect
import os
import selectors
import threading
from typing import Any


def threads_are_green() -> bool:
    """Both libraries replace the function that starts a thread."""
    return not inspect.isbuiltin(_thread.start_new_thread)


def new_green_loop() -> asyncio.AbstractEventLoop:
    """asyncio's own loop, whose selector has been patched to let other greenlets run. uvloop would stop them all."""
    pid = os.getpid()

    class Selector(selectors.DefaultSelector):
        def select(self, timeout: float | None = None) -> Any:
            ready = super().select(timeout)
            if os.getpid() != pid:  # Unlike a thread, a greenlet survives a fork. The sockets are the parent's.
                threading.Event().wait()
            return ready

    return asyncio.SelectorEventLoop(Selector())


def run_in_this_greenlet(loop: asyncio.AbstractEventLoop) -> None:
    """Run the loop for ever, and hide it from all other greenlets.

    asyncio keeps one running loop for each real thread, and Django refuses every query while it finds one.
    """
    import greenlet  # type: ignore[import-untyped, import-not-found, unused-ignore]

    own, others_loop = greenlet.getcurrent(), asyncio._get_running_loop()

    def on_switch(event: str, greenlets: tuple[Any, Any]) -> None:
        nonlocal others_loop
        if greenlets[0] is own:
            asyncio._set_running_loop(others_loop)
        elif greenlets[1] is own:
            others_loop = asyncio._get_running_loop()
            asyncio._set_running_loop(loop)
        if earlier_tracer is not None:
            earlier_tracer(event, greenlets)

    earlier_tracer = greenlet.settrace(on_switch)
    asyncio._set_running_loop(None)
    while True:
        try:
            loop.run_forever()
        except (KeyboardInterrupt, SystemExit) as error:
            # A signal's handler runs in whichever greenlet is active, but its error is meant for the main one.
            main = own
            while main.parent is not None:
                main = main.parent
            _thread.start_new_thread(main.throw, (error,))  # From another greenlet, since `throw` does not return.
