"""A day in the shop, with what the ledger says of each job."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from rich.console import Console
from rich.markup import escape

from actorq import Job, JobFailed, JobNotFound
from services.shop import storefront
from services.shop.app import app, scripts
from services.shop.mail import send_receipt
from services.shop.orders import SOLD_OUT, Order, fulfil
from services.shop.payments import charge

T = TypeVar("T")
WAIT_TIMEOUT = 60

console = Console(highlight=False, soft_wrap=True)


def tell() -> None:
    chapter("A job and its result", "send_receipt.enqueue(user_id=7, order_id=1)")
    follow(send_receipt.enqueue_sync(user_id=7, order_id=1))

    chapter("A retry", 'charge.enqueue(2, 4200, "flaky")')
    follow(charge.enqueue_sync(2, 4200, "flaky"))

    chapter("A job that cannot succeed", 'charge.enqueue(3, 900, "expired")')
    follow(charge.enqueue_sync(3, 900, "expired"))

    chapter("A delayed job, asked for twice", "remind_of_cart.options(delay=2).enqueue(7)")
    reminder, again = storefront.leave_cart(7, remind_after=2), storefront.leave_cart(7, remind_after=2)
    say(f"the second is a duplicate: {again.duplicate}")
    follow(reminder)

    an_order()
    an_outage()

    chapter("A batch", "app.batch(map(make_thumbnail.bind, photos), on_complete=publish_album.bind(album))")
    say(outcome(storefront.upload_album("Teapots", (f"teapot-{n}.jpg" for n in range(2000))).callback))

    the_merchants()
    a_goodbye()
    the_back_office()


def an_order() -> None:
    chapter("An order: an outbox, then a durable function", "outbox.stage(transaction, fulfil.bind(order))")
    order = storefront.place_order(7, "teapot", 4200, "valid")
    until(lambda: result_once_relayed(order))
    for step in order.status_sync().steps:
        say(f"{step.name:<17}{step.detail}")

    chapter("An order that cannot be met is refunded", "@durable.step(undo=refund)")
    unlucky = fulfil.enqueue_sync(Order(2, 7, SOLD_OUT, 9900, "valid"))
    say(outcome(unlucky))
    say(outcome(app.job(until(lambda: unlucky.status_sync().steps[0].job))))


def an_outage() -> None:
    chapter("The provider fails, and its breaker opens", 'Breaker("provider", failures=3, cooldown=3)')
    failing = app.batch_sync(charge.bind(order_id, 900, "flaky") for order_id in (11, 12, 13))
    until(lambda: app.breaker_state_sync("provider") == "open")
    follow(charge.enqueue_sync(14, 1800, "valid"))
    say(f"it waited for the breaker to close, and the {failing.wait_sync(WAIT_TIMEOUT).done} that failed were retried")


def the_merchants() -> None:
    chapter("Webhooks in order, though the first is retried", '@task(order_by="merchant:{merchant}")')
    for job in storefront.tell_merchant("Potters", ["paid", "packed", "shipped"]):
        say(outcome(job))

    chapter("A small import passes a large one", '@task(fair_by="{merchant}")')
    large, small = storefront.import_catalogue("Megastore", 5000), storefront.import_catalogue("Potters", 20)
    say(f"Potters had all {small.wait_sync(WAIT_TIMEOUT).done} when Megastore had {large.status_sync().done} of 5000")
    say(f"Megastore gives up: {app.cancel_tag_sync('merchant:Megastore', wait=True)} jobs cancelled")


def a_goodbye() -> None:
    chapter("An account is deleted", 'app.cancel_tag("user:123")')
    jobs = [storefront.leave_cart(123), send_receipt.options(delay=600).enqueue_sync(123, 4)]
    say(f"{storefront.delete_account(123)} jobs cancelled")
    for job in jobs:
        say(f"{job.status_sync().task:<15}{outcome(job)}")


def the_back_office() -> None:
    chapter("Scripts, and a schedule", 'scripts["label.sh"].enqueue(name="Ada")')
    calls = {"label.sh": {"name": "Ada"}, "quote.js": {"prices": [4200, 900]}, "best_customers.sql": {"cents": 1000}}
    for name, parameters in calls.items():
        say(f"{name:<20}{outcome(scripts[name].enqueue_sync(**parameters))}")
    [tick] = until(lambda: app.jobs_sync(task="track_parcels", limit=1))
    say(f"{'@every 10s':<20}{outcome(app.job(tick.id))}")


def result_once_relayed(job: Job[T]) -> T | None:
    try:
        return job.result_sync(WAIT_TIMEOUT)
    except JobNotFound:
        return None


def until(ask: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not (answer := ask()):
        if time.monotonic() > deadline:
            raise TimeoutError("The story is stuck. `actorq stat` shows what waits.")
        time.sleep(0.05)
    return answer


def follow(job: Job[Any]) -> None:
    ending, history = outcome(job), job.status_sync().history
    for each in history:
        say(f"[dim]{(each.at - history[0].at).total_seconds():6.3f} s[/]  {each.event}  {escape(each.detail or '')}")
    say(ending)


def outcome(job: Job[Any]) -> str:
    with console.status("waiting"):
        try:
            return f"[green]{escape(str(job.result_sync(WAIT_TIMEOUT)).strip())}[/]"
        except JobFailed as failure:
            return f"[yellow]{failure.status.state}: {escape(failure.status.explanation)}[/]"


def chapter(title: str, code: str) -> None:
    console.print(f"\n[bold]{title}[/]\n  [cyan]{escape(code)}[/]")


def say(line: str) -> None:
    console.print(f"  {line}")
