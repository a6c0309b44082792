"""Restate's function. As a program, it calls that through the ingress. Arguments: port, count, at once."""

import asyncio
import sys

import restate
import uvloop
from timing import STEPS, measure

service = restate.Service("race")


async def step() -> None:
    pass


@service.handler()
async def function(context: restate.Context) -> None:
    for _ in range(STEPS):
        await context.run_typed("step", step)


app = restate.app([service])


async def main(port: int, count: int, at_once: int) -> None:
    """On bare connections, so that no HTTP client takes CPU time from the server."""
    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in range(at_once)]

    async def call(lane: int) -> None:
        reader, writer = connections[lane]
        writer.write(b"POST /race/function HTTP/1.1\r\nHost: restate\r\nContent-Length: 0\r\n\r\n")
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        if not head.startswith(b"http/1.1 200"):
            raise RuntimeError(head + body)

    await measure(call, count, at_once)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
