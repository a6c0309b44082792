"""A schedule and a unique task, which both stop for good if one of their jobs is lost."""

from actorq import App, Cron, RateLimit, Unique
from tests.support.journal import note

app = App(enqueue_timeout=30)


@app.task(cron=Cron("@every 1s"))
async def beat() -> None:
    note("beat")


@app.task(unique=Unique("{page}"))
async def reindex(page: str) -> None:
    note("reindexed")


@app.task(tags=["user:{user}"], gates=[RateLimit("mail:{address}", rate=1, per=3600)])
async def mail(user: int, address: str, text: str) -> str:
    return text
