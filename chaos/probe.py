"""A process that measures the machine and the broker while a run goes on. It imports nothing of actorq.

Only its records can blame the machine for a late job. It also notes the peak memory of each process under test.
"""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import aio_pika
import psutil

from chaos.records import BROKER, MACHINE, Fault, Journal, Memory, Slowdown

INTERVAL = 0.25
# The CPU time of one sample of the machine's speed. A much shorter one would always fit in the scheduler's first slice.
SAMPLE = 0.008
# A sample that takes this many times its CPU time shows that processes are queueing for the cores.
CROWDED = 1.5
STALL = {BROKER: 1.0, MACHINE: 0.5}
MEMORY_INTERVAL = 1.0
_ARGUMENTS = {"x-queue-type": "quorum", "x-max-length": 1}


def note_stall(journal: Journal, target: str, since: float) -> None:
    if (now := time.monotonic()) - since > STALL[target]:
        journal.write(Fault("stall", (target,), since, now))


async def watch_machine(journal: Journal) -> None:
    """Sleep, compute and sync a file, and note what takes longer than it should."""
    with tempfile.TemporaryFile(dir=".", buffering=0) as file:
        while True:
            began = time.monotonic()
            await asyncio.sleep(INTERVAL)
            woke, cpu = time.monotonic(), time.thread_time()
            while time.thread_time() - cpu < SAMPLE:
                pass
            ended = time.monotonic()
            if (factor := (ended - woke) / SAMPLE) > CROWDED:
                journal.write(Slowdown(began, ended - (ended - began) / factor))
            os.pwrite(file.fileno(), b"x", 0)
            os.fsync(file.fileno())
            note_stall(journal, MACHINE, began + INTERVAL)


async def watch_node(journal: Journal, url: str, queue: str) -> None:
    """Time the confirms of empty messages."""
    while True:
        connection = aio_pika.Connection(aio_pika.connection.make_url(url))
        with contextlib.suppress(OSError, aio_pika.AMQPException, aio_pika.exceptions.ChannelInvalidStateError):
            async with contextlib.AsyncExitStack() as stack:
                stack.push_async_callback(connection.close)
                await connection.connect()
                channel = await connection.channel()
                await channel.declare_queue(queue, durable=True, arguments=_ARGUMENTS)
                while True:
                    began = time.monotonic()
                    await channel.default_exchange.publish(aio_pika.Message(b""), queue)
                    note_stall(journal, BROKER, began)
                    await asyncio.sleep(INTERVAL)
        await asyncio.sleep(INTERVAL)


async def watch_memory(journal: Journal, folder: str) -> None:
    """The kernel keeps each process's peak, so one that comes and goes between two readings is not missed."""
    peaks = defaultdict[str, float](float)
    while True:
        for process in psutil.Process(os.getppid()).children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                environment = process.environ()
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                if peak and environment.get("CHAOS_JOURNAL") == folder:
                    member, megabytes = environment["CHAOS_MEMBER"], int(peak[1]) * 1024 / 1e6
                    if megabytes > peaks[member]:
                        peaks[member] = megabytes
                        journal.write(Memory(member, megabytes))
        await asyncio.sleep(MEMORY_INTERVAL)


async def main(folder: str, queue: str, *urls: str) -> None:
    journal = Journal(Path(folder))
    async with asyncio.TaskGroup() as group:
        group.create_task(watch_machine(journal))
        group.create_task(watch_memory(journal, folder))
        for url in urls:
            group.create_task(watch_node(journal, url, queue))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
