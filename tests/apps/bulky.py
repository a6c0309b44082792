"""Jobs whose results and errors can be as large as the caller likes, in more queues than one channel may consume."""

from actorq import App, Permanent

QUEUES = [f"queue{number}" for number in range(12)]

app = App()


@app.task
def make(size: int) -> str:
    return "x" * size


@app.task
def echo(text: str, padding: str = "") -> str:
    return text


@app.task
def fail(size: int, padding: str = "") -> None:
    raise Permanent("x" * size)
