"""DBOS, called in its own process and with no queue, which is its fastest way. Arguments: URL, mode, count, at once."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import uvloop
from dbos import DBOS
from timing import STEPS, measure

url, mode, count, at_once = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
settings = {"sys_db_pool_size": at_once + 4, "log_level": "ERROR", "enable_otlp": False}
DBOS(config={"name": "race", "system_database_url": url, "executor_id": str(os.getpid()), **settings})


@DBOS.step()
def blocking_step(number: int) -> None:
    pass


@DBOS.workflow()
def blocking_function() -> None:
    for number in range(STEPS):
        blocking_step(number)


@DBOS.step()
async def async_step(number: int) -> None:
    pass


@DBOS.workflow()
async def async_function() -> None:
    for number in range(STEPS):
        await async_step(number)


async def main() -> None:
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor(at_once) as threads:
        modes = {"async": lambda _: async_function(), "def": lambda _: loop.run_in_executor(threads, blocking_function)}
        await measure(modes[mode], count, at_once)


DBOS.launch()
uvloop.run(main())
DBOS.destroy()
