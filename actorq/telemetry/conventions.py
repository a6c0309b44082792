"""What spans and metrics take from OpenTelemetry's messaging conventions."""

SCHEMA_URL = "https://opentelemetry.io/schemas/1.44.0"


def operation(name: str) -> dict[str, str]:
    return {"messaging.system": "rabbitmq", "messaging.operation.name": name, "messaging.operation.type": name}


def destination(broker_queue: str) -> dict[str, str]:
    """Jobs go through the default exchange, which has no name, and whose routing keys are the queues' names."""
    return {"messaging.destination.name": broker_queue, "messaging.rabbitmq.destination.routing_key": broker_queue}
