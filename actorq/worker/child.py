"""A child process of the pool. It runs one attempt at a time, until its parent closes the socket."""

import asyncio
import os
import signal
from collections.abc import Awaitable
from multiprocessing.connection import Connection
from typing import NoReturn

import anyio
import msgspec

from actorq.sdk.app import App
from actorq.sdk.current import Attempt
from actorq.telemetry.observe import exporting
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import Verdict
from actorq.worker.attempt import Runner
from actorq.worker.children import Order
from actorq.worker.settings import WorkerSettings
from actorq.worker.spawn import join_parent, prepare, run_jobs_loop
from actorq.worker.verdict import Judge

PROGRESS_INTERVAL = 0.25


async def serve(app: App, parent: Connection, worker: str) -> None:
    async with app.running() as state:
        with exporting("worker"):
            await _take_orders(Runner(app, Judge(worker), state), parent)


async def _take_orders(runner: Runner, parent: Connection) -> None:
    parent.send_bytes(b"ready")
    while True:
        try:
            order = msgspec.msgpack.decode(await anyio.to_thread.run_sync(parent.recv_bytes), type=Order)
        except EOFError:
            return
        attempt = Attempt(decode_job(order.turn.job), order.turn, order.queue, started_at=order.started_at)
        attempt.permit = order.permit
        compiled = runner.compiled_tasks[attempt.task]
        if compiled.on_loop:
            work: Awaitable[Verdict] = runner.run_async(attempt, compiled)
        else:
            work = anyio.to_thread.run_sync(runner.run_blocking, attempt, compiled)
        relay = asyncio.create_task(_relay_progress(runner.judge, attempt, parent))
        verdict = await work
        relay.cancel()
        attempt.error = None
        parent.send_bytes(encode(verdict))


async def _relay_progress(judge: Judge, attempt: Attempt, parent: Connection) -> NoReturn:
    while True:
        await asyncio.sleep(PROGRESS_INTERVAL)
        if attempt.progress_made is not None:
            parent.send_bytes(encode(judge.lease(attempt, attempt.started_at, with_job=False)))


def main() -> None:
    parent, _ = join_parent(-os.getpgrp())
    # systemd signals every process of a service. When an attempt must stop is for the parent to say.
    signal.signal(signal.SIGTERM, lambda *_: None)
    settings, worker = msgspec.msgpack.decode(parent.recv_bytes(), type=tuple[WorkerSettings, str])
    run_jobs_loop(serve(prepare(settings), parent, worker))


if __name__ == "__main__":
    main()
