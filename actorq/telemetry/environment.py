"""Reads OpenTelemetry's standard environment variables."""

import os
from typing import Literal

Signal = Literal["traces", "metrics"]


def otlp_setting(signal: Signal, name: str) -> str:
    own, shared = f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}", f"OTEL_EXPORTER_OTLP_{name}"
    return (os.environ.get(own) or os.environ.get(shared, "")).strip()


def exporter_names(signal: Signal) -> list[str]:
    """The exporters that the environment names. An endpoint alone means OTLP, and with neither there are none."""
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return []
    names = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER") or ("otlp" if otlp_setting(signal, "ENDPOINT") else "")
    return [name for name in names.lower().replace(",", " ").split() if name != "none"]
