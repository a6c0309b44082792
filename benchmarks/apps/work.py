"""The arguments and the body of a job in the workload that $BENCH_WORKLOAD names, the same for every contender."""

import asyncio
import json
import os
import time
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from benchmarks.apps import probe
from benchmarks.workloads import WORKLOADS, Workload

WORKLOAD = {each.name: each for each in WORKLOADS}.get(os.environ.get("BENCH_WORKLOAD", ""), Workload("", ""))
QUEUES = [f"{os.environ['BENCH_QUEUE']}-{number}" for number in range(WORKLOAD.queues)]
HAS_MODEL = WORKLOAD.payload == "model"


class Item(BaseModel):
    sku: str
    count: int
    price: float


class Order(BaseModel):
    customer: str
    placed_at: datetime
    items: list[Item]


def _items(size: int) -> list[dict[str, Any]]:
    """About `size` bytes of compact JSON."""

    def item(number: int) -> dict[str, Any]:
        return {"sku": f"sku-{number:08}", "count": number % 9 + 1, "price": 100.25 + number % 800}

    return list(map(item, range(size // (len(json.dumps(item(0), separators=(",", ":"))) + 1))))


if isinstance(WORKLOAD.payload, int):
    PAYLOAD = _items(WORKLOAD.payload)
else:
    PAYLOAD = Order(customer="someone@example.com", placed_at=datetime.now(UTC), items=_items(250))

_failed: set[int] = set()


def as_json() -> Any:
    """The payload, for a contender that takes only JSON values."""
    return PAYLOAD.model_dump(mode="json") if HAS_MODEL else PAYLOAD


def queue_of(number: int) -> str:
    return QUEUES[number % len(QUEUES)]


def perform(number: int, payload: Any) -> None:
    if HAS_MODEL and not isinstance(payload, Order):
        Order.model_validate(payload)
    if WORKLOAD.body == "sleep":
        time.sleep(0.01)
    elif WORKLOAD.body == "burn":
        until = time.thread_time() + 0.001
        while time.thread_time() < until:
            pass
    elif WORKLOAD.body == "fail once" and number not in _failed:
        _failed.add(number)
        raise RuntimeError("The first attempt fails.")
    probe.count(across_processes=WORKLOAD.body == "process")


async def perform_async(number: int, payload: Any) -> None:
    if WORKLOAD.body == "sleep":
        await asyncio.sleep(0.01)
        probe.count()
    else:
        perform(number, payload)


def export_spans() -> None:
    """For a peer, what actorq's own processes do when they find $OTEL_EXPORTER_OTLP_ENDPOINT."""
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
