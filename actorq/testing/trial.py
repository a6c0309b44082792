"""What `memory://` gives: the actors and one worker inside the program itself, on the real clock."""

import asyncio
import logging
import threading
import time

from actorq.sdk.app import App
from actorq.testing.harness import Harness

IDLE_PAUSE = 0.02

log = logging.getLogger("actorq")


def start_trial(app: App) -> Harness:
    """It lasts as long as the process, and keeps nothing."""
    log.warning("With memory://, jobs run inside this process and are lost when it ends.")
    harness = Harness(app).__enter__()
    harness.world.working = True  # Already, or a wait for the first result could give up before the work begins.
    threading.Thread(target=lambda: asyncio.run(_work(harness)), name="actorq-trial", daemon=True).start()
    return harness


async def _work(harness: Harness) -> None:
    try:
        async with harness.working() as runner:
            while True:
                attempts, _ = await harness.work(runner, until_error=False, limit=1)
                await asyncio.sleep(0 if attempts else IDLE_PAUSE)
                await harness.advance(max(time.time() - harness.world.broker.now(), 0))
    finally:
        harness.world.working = False
        await harness.enqueued()  # This wakes whoever waits for a result, who then gives up.
