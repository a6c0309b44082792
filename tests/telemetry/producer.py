"""A user's process, which enqueues under several traces. It is a program, since a provider is set for good."""

import asyncio

from actorq import chain
from actorq.telemetry.observe import exporting
from tests.apps.traced import app, fan_out, flaky, in_child, in_thread, on_loop, tracer


async def enqueue_async():
    with tracer.start_as_current_span("async request"):
        await on_loop.enqueue()


with exporting("shop"):
    asyncio.run(enqueue_async())
    with tracer.start_as_current_span("sync request"):
        in_thread.enqueue_sync()
    with tracer.start_as_current_span("bulk request"):
        app.enqueue_many_sync([in_child.bind(), in_child.bind()])
    with tracer.start_as_current_span("retried request"):
        flaky.options(delay=1).enqueue_sync("4111-secret")
    with tracer.start_as_current_span("batch request"):
        fan_out.enqueue_sync()
    with tracer.start_as_current_span("chain request"):
        chain(on_loop.bind(), in_thread.bind()).enqueue_sync()
