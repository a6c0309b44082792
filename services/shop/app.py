"""What a worker loads: `actorq worker services.shop.app:app`."""

from pathlib import Path

from actorq import App
from actorq.scripts import Scripts, SqlEngine
from services.shop import database, mail, merchants, orders, payments, photos

scripts = Scripts(Path(__file__).with_name("scripts"), engines=[SqlEngine(database.URL)], queue="back-office")

app = App(include=[mail.tasks, merchants.tasks, orders.tasks, payments.tasks, photos.tasks, scripts], timeout=60)
