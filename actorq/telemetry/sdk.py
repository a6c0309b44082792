"""OpenTelemetry's SDK and exporters. They read most of the `OTEL_*` variables themselves."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_INSTANCE_ID, SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from actorq.telemetry import sends, tracing
from actorq.telemetry.environment import Signal, exporter_names, otlp_setting

# Exporters retry for longer than this, but a collector that is away must not hold up a stop.
FLUSH_TIMEOUT = 3.0
PROTOCOLS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}

log = logging.getLogger("actorq")


class Sdk:
    """Gives the process the providers that it lacks. `last_exports` run as it ends."""

    def __init__(self, role: str) -> None:
        self.resource = _resource(role)
        self.last_exports: list[Callable[[], object]] = []
        if not tracing.is_on() and (exporters := load_exporters("traces")):
            tracers = TracerProvider(resource=self.resource, shutdown_on_exit=False)
            for exporter in exporters:
                tracers.add_span_processor(BatchSpanProcessor(exporter))
            trace.set_tracer_provider(tracers)
            self.last_exports.append(tracers.shutdown)
        if not sends.is_on() and (exporters := load_exporters("metrics")):
            readers = list(map(PeriodicExportingMetricReader, exporters))
            meters = MeterProvider(readers, self.resource, shutdown_on_exit=False)
            metrics.set_meter_provider(meters)
            self.last_exports.append(meters.shutdown)

    def close(self) -> None:
        """Run the last exports. `atexit` will not do, since some versions of Python start no thread there."""
        exports, self.last_exports = self.last_exports, []
        threads = [threading.Thread(target=export, daemon=True) for export in exports]
        deadline = time.monotonic() + FLUSH_TIMEOUT
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(deadline - time.monotonic())


def load_exporters(signal: Signal) -> list[Any]:
    exporters = []
    for name in exporter_names(signal):
        protocol = otlp_setting(signal, "PROTOCOL") or "http/protobuf"
        if name == "otlp" and protocol not in PROTOCOLS:
            log.warning("Cannot export %s: the OTLP protocol must be http/protobuf or grpc, not %r.", signal, protocol)
            continue
        found = entry_points(
            group=f"opentelemetry_{signal}_exporter", name=PROTOCOLS[protocol] if name == "otlp" else name
        )
        kinds = [kind for entry in found if issubclass(kind := entry.load(), SpanExporter | MetricExporter)]
        if kinds:
            exporters.append(kinds[0]())
        else:
            fix = "For otlp, install actorq[telemetry]. For Prometheus, use --http."
            log.warning("There is no exporter %r to push %s to. %s", name, signal, fix)
    return exporters


def _resource(role: str) -> Resource:
    given = Resource.create()
    resource = Resource({SERVICE_INSTANCE_ID: str(uuid.uuid4())}).merge(given)
    if str(given.attributes[SERVICE_NAME]).startswith("unknown_service"):
        return resource.merge(Resource({SERVICE_NAME: f"actorq-{role}"}))
    return resource
