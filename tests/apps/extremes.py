"""Tasks and values that are at each limit."""

import functools

import msgspec

from actorq import App, Concurrency, Retry, Unique, current

MIB = 1 << 20
NAME, QUEUE = "é" * 100, "q" * 128
TAGS = [f"{number:0200}" for number in range(100)]

app = App(max_bytes=4 * MIB, enqueue_timeout=60)


def nested(depth, innermost=""):
    return functools.reduce(lambda inner, _: [inner], range(depth), innermost)


def holding(size, depth):
    """An object whose JSON has this size and depth. Brackets in a string do not count as nesting."""
    text = '[{"\\' * 50
    room = size - len(msgspec.json.encode({"value": nested(depth - 1, text)}))
    return {"value": nested(depth - 1, text + "x" * room)}


@app.task(
    name=NAME,
    queue=QUEUE,
    unique=Unique("{value}"),
    gates=[Concurrency(f"{number} {{value}}", limit=100_000) for number in range(20)],
    retry=Retry(attempts=2, backoff=0),
)
async def mirror(value):
    if current().attempt == 1:
        raise ValueError(value)
    return {"value": value}


@app.task
async def step() -> None:
    pass
