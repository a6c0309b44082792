"""Tasks for the benchmark of cancels and unique keys."""

import asyncio
import time
from pathlib import Path

from actorq import App, Unique

app = App()


@app.task(tags=["round:{number}"])
async def linger(number: int, folder: str) -> None:
    """Writes down that it started, and when it was stopped."""
    _append(Path(folder, f"started-{number}"))
    try:
        await asyncio.sleep(3600)
    finally:
        _append(Path(folder, f"stopped-{number}"))


@app.task(tags=["user:{user}"])
async def tagged(user: str) -> None:
    pass


@app.task(unique=Unique("{number}"))
async def keyed(number: int) -> None:
    pass


def _append(path: Path) -> None:
    with path.open("a") as file:
        file.write(f"{time.time()}\n")


@app.task(tags=["warm-up"])
def warm_up() -> None:
    pass
