"""A Django project in one module. Its database is the PostgreSQL on the port in BENCH_DATABASE_PORT."""

import os
import time
from pathlib import Path

import django
from django.conf import settings

from actorq.django import App

database = {"HOST": "127.0.0.1", "PORT": os.environ["BENCH_DATABASE_PORT"], "USER": "postgres", "NAME": "postgres"}
settings.configure(
    INSTALLED_APPS=["actorq.django"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None, **database}},
)
django.setup()

app = App()


@app.task
def note_start(path: str) -> None:
    with Path(path).open("a") as file:
        print(time.time(), file=file)
