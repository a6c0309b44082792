"""Commits jobs in both databases, and ends as a killed process does."""

import os

import django
from django.db import transaction

django.setup()

from shop.tasks import note  # noqa: E402

for _ in range(30):
    with transaction.atomic():
        note.enqueue_on_commit("left")
with transaction.atomic("other"):
    note.bind("left in other").then(note).enqueue_on_commit(id="pair", using="other")
os._exit(0)
