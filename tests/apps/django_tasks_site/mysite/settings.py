"""A project that has only django.tasks, and no app of its own. It needs Django 6."""

import os

from actorq import Retry

INSTALLED_APPS = ["actorq.django", "news"]
ROOT_URLCONF = "news.urls"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ.get("NEWS_DATABASE", ":memory:")}}
TASKS = {
    "default": {"BACKEND": "actorq.django.Backend", "QUEUES": ["default", "slow"], "OPTIONS": {"retry": Retry(1)}},
    "committed": {"BACKEND": "actorq.django.Backend", "OPTIONS": {"enqueue_on_commit": True}},
    "dummy": {"BACKEND": "django.tasks.backends.dummy.DummyBackend"},
}
