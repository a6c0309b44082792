"""Tasks with an order key, a fairness key and a priority."""

from pathlib import Path

from actorq import App

app = App()


def note(text: str) -> None:
    with Path("notes").open("a") as notes:
        notes.write(f"{text}\n")


plain = app.task(name="plain")(note)
ordered = app.task(name="ordered", order_by="line")(note)
fair = app.task(name="fair", fair_by="tenant")(note)
