"""Spans, by version 1.44 of OpenTelemetry's messaging conventions. A job carries its context in W3C form.

No span holds an error's text or a reason: either can quote a job's arguments.
"""

import contextlib
from collections.abc import Iterable, Iterator, Mapping

from opentelemetry import context, trace
from opentelemetry.trace import Link, Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from actorq.model.envelope import Carrier, Envelope
from actorq.telemetry.conventions import SCHEMA_URL, destination, operation
from actorq.wire.messages import FAILURES, Verdict

_propagator = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("actorq", schema_url=SCHEMA_URL)
_NO_SPAN = contextlib.nullcontext()


def is_on() -> bool:
    """Whether this process has a provider. The public way to ask reads the environment, which is too slow for a job."""
    return getattr(trace, "_TRACER_PROVIDER", True) is not None


def capture() -> Carrier | None:
    if trace.get_current_span() is trace.INVALID_SPAN:
        return None
    carrier: Carrier = {}
    _propagator.inject(carrier)
    return carrier or None


def resume(carrier: Carrier) -> None:
    """Make spans in the current `contextvars` context children of the one that enqueued the job."""
    context.attach(_propagator.extract(carrier))


def sending() -> contextlib.AbstractContextManager[Span | None]:
    """The span of one enqueue, of any number of jobs. They carry it as their context."""
    return _span("send", SpanKind.PRODUCER, operation("send")) if is_on() else _NO_SPAN


def describe_send(span: Span, job: Envelope, broker_queue: str) -> None:
    span.update_name(f"send {broker_queue}")
    span.set_attributes({**destination(broker_queue), **_identity(job, job.queue)})


def describe_batch(count: int) -> None:
    """Put the number of jobs on the span of `sending`."""
    if is_on():
        trace.get_current_span().set_attribute("messaging.batch.message_count", count)


def processing(job: Envelope, queue: str, broker_queue: str, attempt: int) -> contextlib.AbstractContextManager[Span]:
    """The span of one attempt."""
    attributes = operation("process") | destination(broker_queue) | _identity(job, queue)
    return _span(f"process {broker_queue}", SpanKind.CONSUMER, {**attributes, "actorq.attempt": attempt}, job)


def describe_verdict(span: Span, verdict: Verdict, error: BaseException | None) -> None:
    span.set_attribute("actorq.outcome", verdict.outcome)
    if verdict.outcome in FAILURES:
        _fail(span, error)


def calling_back(job: Envelope, queue: str, outcome: str) -> contextlib.AbstractContextManager[Span | None]:
    return _span(f"on {outcome}", SpanKind.INTERNAL, _identity(job, queue), job) if is_on() else _NO_SPAN


def stepping(job: Envelope, queue: str, name: str) -> contextlib.AbstractContextManager[Span | None]:
    """The span of a durable function's step, inside that of its attempt."""
    return (
        _span(f"step {name}", SpanKind.INTERNAL, {**_identity(job, queue), "actorq.step": name})
        if is_on()
        else _NO_SPAN
    )


def record_spans(actor: str, spans: Iterable[tuple[Carrier, str, str]], began_ns: int) -> None:
    """Record what an actor's committed transaction did to traced jobs. Each span lasts as long as the transaction."""
    for carrier, name, job_id in spans:
        parent = _propagator.extract(carrier)
        if trace.get_current_span(parent).get_span_context().is_valid:
            attributes = {"actorq.actor": actor, "messaging.message.id": job_id}
            _tracer.start_span(f"{actor} {name}", parent, attributes=attributes, start_time=began_ns).end()


@contextlib.contextmanager
def _span(
    name: str, kind: SpanKind, attributes: Mapping[str, str | int], job: Envelope | None = None
) -> Iterator[Span]:
    parent, links = None, []
    if job is not None:
        parent = _propagator.extract(job.trace or {})
        creation = trace.get_current_span(parent).get_span_context()
        links = [Link(creation)] if creation.is_valid else []
    with _tracer.start_as_current_span(
        name, parent, kind, attributes, links, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield span
        except Exception as error:
            _fail(span, error)
            raise


def _fail(span: Span, error: BaseException | None) -> None:
    span.set_status(StatusCode.ERROR)
    span.set_attribute("error.type", "_OTHER" if error is None else type(error).__qualname__)


def _identity(job: Envelope, queue: str) -> dict[str, str]:
    return {"messaging.message.id": job.id, "actorq.task": job.task} | ({"actorq.queue": queue} if queue else {})
