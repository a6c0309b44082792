"""What the shop's web handlers would call."""

from collections.abc import Iterable

from actorq import Batch, Job
from actorq.outbox import Outbox
from services.shop.app import app
from services.shop.database import engine, metadata, sales
from services.shop.mail import remind_of_cart
from services.shop.merchants import deliver_webhook, import_product
from services.shop.orders import Order, fulfil
from services.shop.photos import make_thumbnail, publish_album
from services.shop.provider import Card

outbox = Outbox(app, metadata)


def place_order(user_id: int, item: str, cents: int, card: Card) -> Job[str]:
    """The sale and its job commit together, or neither does."""
    with engine.begin() as transaction:
        sale = sales.insert().values(user_id=user_id, cents=cents).returning(sales.c.id)
        order = Order(transaction.execute(sale).scalar_one(), user_id, item, cents, card)
        return outbox.stage_sync(transaction, fulfil.bind(order))


def leave_cart(user_id: int, remind_after: float = 3600) -> Job[str]:
    return remind_of_cart.options(delay=remind_after).enqueue_sync(user_id)


def upload_album(album: str, photos: Iterable[str]) -> Batch:
    return app.batch_sync(map(make_thumbnail.bind, photos), on_complete=publish_album.bind(album))


def tell_merchant(merchant: str, events: Iterable[str]) -> list[Job[str]]:
    return [deliver_webhook.enqueue_sync(merchant, event) for event in events]


def import_catalogue(merchant: str, products: int) -> Batch:
    return app.batch_sync(import_product.bind(merchant, row) for row in range(products))


def delete_account(user_id: int) -> int:
    """Stops all work for the user, wherever it is. Gives how many jobs that was."""
    cancelled = app.cancel_tag_sync(f"user:{user_id}", wait=True)
    with engine.begin() as transaction:
        transaction.execute(sales.delete().where(sales.c.user_id == user_id))
    return cancelled
