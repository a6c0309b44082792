"""Customers who come at random, and do a little of everything."""

import logging
import random
import threading

from actorq import ActorqError
from services.shop import storefront
from services.shop.app import scripts

PRICES = {"teapot": 4200, "kettle": 3500, "mug": 900, "tray": 1800}
MERCHANTS = {"Megastore": 1000, "Potters": 20, "Tea & Co": 60}

log = logging.getLogger("shop")


def buy(user_id: int) -> None:
    item = random.choice(list(PRICES))
    [card] = random.choices(["valid", "flaky", "expired"], weights=[90, 8, 2])
    storefront.place_order(user_id, item, PRICES[item], card)


def trade(user_id: int) -> None:
    merchant = random.choice(list(MERCHANTS))
    storefront.tell_merchant(merchant, ["paid", "packed", "shipped"])
    if random.random() < 0.2:
        storefront.import_catalogue(merchant, MERCHANTS[merchant])


def hesitate(user_id: int) -> None:
    storefront.leave_cart(user_id, remind_after=random.uniform(10, 120))


def sell(user_id: int) -> None:
    storefront.upload_album(f"album {user_id}", (f"{user_id}/{n}.jpg" for n in range(random.randint(20, 300))))


def ask_the_back_office(user_id: int) -> None:
    scripts["quote.js"].enqueue_sync(prices=random.sample(list(PRICES.values()), 2))
    scripts["label.sh"].enqueue_sync(name=f"user {user_id}")
    scripts["best_customers.sql"].enqueue_sync(cents=10_000)


HABITS = {buy: 70, hesitate: 20, trade: 6, sell: 4, ask_the_back_office: 3, storefront.delete_account: 3}


def keep_shopping(rate: float, closing: threading.Event) -> None:
    while not closing.wait(random.expovariate(rate)):
        [habit] = random.choices(list(HABITS), weights=list(HABITS.values()))
        try:
            habit(random.randint(100, 199))
        except ActorqError as error:  # The shop stays open through an outage.
            log.warning("Could not %s: %s", habit.__name__, error)
