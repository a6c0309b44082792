"""A producer's metrics. They go to the meter provider of the process that enqueues, if it has one."""

import time

from opentelemetry import metrics

from actorq.telemetry.conventions import SCHEMA_URL, operation
from actorq.telemetry.readings import BOUNDS, MOST_QUEUES, Cap

_meter = metrics.get_meter("actorq", schema_url=SCHEMA_URL)
_sent = _meter.create_counter("messaging.client.sent.messages", "{message}", "Jobs that a producer tried to send.")
_duration = _meter.create_histogram(
    "messaging.client.operation.duration",
    "s",
    "How long the broker took to confirm.",
    explicit_bucket_boundaries_advisory=BOUNDS,
)
_cap = Cap(MOST_QUEUES)
_api = getattr(metrics, "_internal", None)


def is_on() -> bool:
    """Whether this process has a meter provider. The public way to ask is too slow for each enqueue."""
    return getattr(_api, "_METER_PROVIDER", True) is not None


def record(broker_queue: str, jobs: int, began: float, error: Exception | None) -> None:
    """Count a send that has just ended. `began` is from `time.monotonic`."""
    if not is_on():
        return
    labels = operation("send") | {"messaging.destination.name": _cap(broker_queue)}
    if error is not None:
        labels["error.type"] = type(error).__qualname__
    _sent.add(jobs, labels)
    _duration.record(time.monotonic() - began, labels)
