"""Tasks that fail, wait and block as told, for the dashboard's tests."""

from actorq import App, Breaker, Permanent, RateLimit, Retry, durable

app = App()
# The orders whose jobs succeed from now on, whatever error they were given.
mended = set()


@app.task
async def charge(order: int | str, error: str = "") -> None:
    if error and order not in mended:
        raise Permanent(error)


@app.task(retry=Retry(attempts=5, backoff=3600))
async def sync_stock(item: int) -> None:
    raise ConnectionError(f"no answer for item {item}")


@app.task(gates=[RateLimit("tenant:{tenant}", rate=10, per=3600)])
async def notify(tenant: str) -> None:
    pass


@durable.step
async def reserve(item: str) -> str:
    return f"shelf of {item}"


@app.task
async def ship(item: str) -> str:
    await reserve(item)
    return await durable.wait_for("address", str)


@app.task(
    gates=[RateLimit("bank", rate=1, per=60), Breaker("bank", failures=1, cooldown=3600)], retry=Retry(attempts=1)
)
async def pay() -> None:
    raise ConnectionError("the bank is down")
