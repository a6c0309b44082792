"""Charges cards, no faster than the provider allows, and not at all while it is down."""

from dataclasses import dataclass

from actorq import Breaker, Permanent, RateLimit, Retry, Tasks, current, durable
from services.shop import provider

tasks = Tasks()


@dataclass
class Payment:
    reference: str
    cents: int


@tasks.task(
    queue="payments",
    retry=Retry(attempts=5, backoff=1),
    gates=[RateLimit("provider", rate=10, burst=5), Breaker("provider", failures=3, cooldown=3, on=ConnectionError)],
)
async def charge(order_id: int, cents: int, card: provider.Card) -> str:
    # A job can run twice, so the provider gets a reference that is the same each time.
    return await _pay(card, cents, f"order-{order_id}")


@tasks.task(queue="payments", retry=Retry(attempts=20, backoff=1))
async def refund(payment: Payment) -> str:
    return await provider.refund(payment.cents, reference=payment.reference)


@durable.step(undo=refund)
async def take_payment(cents: int, card: provider.Card) -> Payment:
    """If a crash cuts it off, it runs again with the same reference. After a refund and a kick, it has a new one."""
    payment = Payment(f"payment-{durable.uuid().hex[:12]}", cents)
    await _pay(card, cents, payment.reference)
    return payment


async def _pay(card: provider.Card, cents: int, reference: str) -> str:
    try:
        return await provider.pay(card, cents, reference=reference, attempt=current().attempt)
    except provider.Declined as refusal:
        raise Permanent(str(refusal)) from refusal
