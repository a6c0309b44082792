"""Tasks that take secrets."""

import logging

from actorq import App, Permanent, Secret

app = App()


@app.task(process=True)
def refresh(token: Secret[str]) -> Secret[str]:
    return Secret(token.get().upper())


@app.task(process=True)
def leak(token: Secret[str]) -> None:
    logging.getLogger("mine").warning("Using %s", token.get())
    raise Permanent(f"{token.get()} was refused")


@app.task(queue="unserved")
def stranded(token: Secret[str]) -> None: ...
