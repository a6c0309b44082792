"""A task with a large argument, which is always buried."""

from actorq import App, Permanent

app = App(enqueue_timeout=600, max_bytes=2 << 20)


@app.task(tags=["all"])
async def carry(text: str) -> None:
    raise Permanent
