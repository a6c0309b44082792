"""Pushes readings to the exporters of metrics.

The SDK's instruments will not do: they cannot take a histogram that another process has counted.
"""

import asyncio
import contextlib
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import NoReturn

from opentelemetry.sdk.metrics import export as otel
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from actorq.link.tasks import in_background
from actorq.telemetry.conventions import SCHEMA_URL
from actorq.telemetry.readings import BOUNDS, Histogram, Metric, Reading, Subject, by_metric
from actorq.telemetry.sdk import Sdk, load_exporters

DEFAULT_INTERVAL = 60.0
CUMULATIVE = otel.AggregationTemporality.CUMULATIVE
SCOPE = InstrumentationScope("actorq", schema_url=SCHEMA_URL)

log = logging.getLogger("actorq")


class Pusher:
    def __init__(self, sdk: Sdk, subject: Subject) -> None:
        self._sdk = sdk
        self._subject = subject
        self._exporters: list[otel.MetricExporter] = load_exporters("metrics")
        self._since = time.time_ns()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with in_background(self._repeat):
                yield
        finally:
            self._sdk.last_exports.append(partial(self._push, await self._subject.measure()))

    async def _repeat(self) -> NoReturn:
        milliseconds = os.environ.get("OTEL_METRIC_EXPORT_INTERVAL", "")
        interval = (int(milliseconds) / 1000 if milliseconds.isdecimal() else 0) or DEFAULT_INTERVAL
        pushing = None
        while True:
            await asyncio.sleep(interval)
            if pushing is None or not pushing.is_alive():
                # A daemon, unlike an executor's thread, so that a stop need not wait for it.
                pushing = threading.Thread(target=self._push, args=[await self._subject.measure()], daemon=True)
                pushing.start()

    def _push(self, readings: Sequence[Reading]) -> None:
        metrics = [
            otel.Metric(metric.name, metric.description, metric.unit, self._data(metric, each))
            for metric, each in by_metric(readings).items()
        ]
        scopes = [otel.ScopeMetrics(SCOPE, metrics, SCHEMA_URL)]
        for exporter in self._exporters:
            try:
                exporter.export(otel.MetricsData([otel.ResourceMetrics(self._sdk.resource, scopes, "")]))
            except Exception as error:
                log.warning("Cannot export metrics (%s).", type(error).__name__)

    def _data(self, metric: Metric, readings: list[Reading]) -> otel.Sum | otel.Gauge | otel.Histogram:
        times = (self._since, time.time_ns())
        numbers, histograms = [], []
        for _, labels, value in readings:
            if isinstance(value, Histogram):
                counts, extremes = value.counts, (value.least, value.most)
                point = otel.HistogramDataPoint(labels, *times, sum(counts), value.total, counts, BOUNDS, *extremes)
                histograms.append(point)
            else:
                numbers.append(otel.NumberDataPoint(labels, *times, value))
        if metric.kind == "histogram":
            return otel.Histogram(histograms, CUMULATIVE)
        return otel.Sum(numbers, CUMULATIVE, is_monotonic=True) if metric.kind == "counter" else otel.Gauge(numbers)
