"""A Django site that enqueues and then queries, for a server with green threads."""

import os
import time

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import JsonResponse
from django.urls import path

from tests.apps.errands import echo

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["*"],
    DEBUG_PROPAGATE_EXCEPTIONS=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
)
django.setup()
if os.environ.get("ENQUEUE_AT_IMPORT"):
    echo.enqueue_sync("import")


def query():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        return cursor.fetchone()[0]


def enqueue(request, count):
    ids = []
    for number in range(count):
        ids.append(echo.enqueue_sync(number).id)
        query()
        time.sleep(0)
    return JsonResponse({"ids": ids})


def result(request, job_id):
    echo.options(id=f"waiting for {job_id}").enqueue_sync()
    return JsonResponse({"result": echo.definition.owner.job(job_id).result_sync(60), "query": query()})


urlpatterns = [path("enqueue/<int:count>", enqueue), path("result/<job_id>", result)]
application = get_wsgi_application()
