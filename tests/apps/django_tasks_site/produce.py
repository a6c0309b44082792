"""Enqueues jobs for a real worker, and prints how each has ended."""

import time

import django

django.setup()

from news.tasks import digest, double, elsewhere, flaky  # noqa: E402
from news.urls import beside_the_views  # noqa: E402

for result in [
    double.using(queue_name="slow", priority=5).enqueue(2),
    double.using(backend="committed").enqueue(3),
    elsewhere.using(backend="default").enqueue(),
    beside_the_views.enqueue(),
    digest.enqueue(0),
    flaky.enqueue(3),
]:
    while not result.is_finished:
        time.sleep(0.05)
        result.refresh()
    print(result.attempts, result.errors[-1].exception_class.__name__ if result.errors else result.return_value)
