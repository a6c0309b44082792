import json
import logging
import subprocess
import sys

import pytest

from actorq.telemetry.environment import exporter_names
from actorq.telemetry.logs import JsonFormatter, TextFormatter
from actorq.telemetry.observe import exporting
from actorq.telemetry.sdk import load_exporters

ENDPOINT = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"OTEL_SERVICE_NAME": "shop"}, []),
        (ENDPOINT, ["otlp"]),
        ({"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "http://127.0.0.1:1"}, []),
        (ENDPOINT | {"OTEL_TRACES_EXPORTER": "none"}, []),
        (ENDPOINT | {"OTEL_SDK_DISABLED": "TRUE"}, []),
        ({"OTEL_TRACES_EXPORTER": "console, otlp"}, ["console", "otlp"]),
    ],
)
def test_traces_go_only_where_the_variables_say(monkeypatch, variables, names):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert exporter_names("traces") == names


@pytest.mark.parametrize(
    ("exporter", "protocol", "complaint"), [("otpl", "", "no exporter 'otpl'"), ("otlp", "udp", "not 'udp'")]
)
def test_a_mistyped_variable_is_a_warning(monkeypatch, caplog, exporter, protocol, complaint):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", exporter)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    assert load_exporters("traces") == []
    assert complaint in caplog.text


def test_without_the_extra_a_process_says_so_and_goes_on(monkeypatch, caplog):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    monkeypatch.setitem(sys.modules, "actorq.telemetry.sdk", None)
    with exporting("worker") as sdk:
        assert sdk is None
    assert "Install actorq[telemetry]" in caplog.text


def test_nothing_is_loaded_or_switched_on_until_it_is_asked_for():
    program = """
import sys, actorq.cli.fleet, actorq.compose, actorq.worker.process
from actorq.telemetry import sends, tracing
print(sends.is_on(), tracing.is_on(), {"opentelemetry.sdk", "prometheus_client", "grpc"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False False set()\n"


def test_a_record_is_one_line_of_json_or_text_that_no_message_can_forge():
    fields = {"msg": "a\nb\x1b", "job_id": "j1", "job_attempt": 2, "odd": {(1, 2): float("nan")}}
    record = logging.makeLogRecord(fields)
    line = json.loads(JsonFormatter().format(record))
    assert (line["message"], line["job_id"], line["odd"]) == ("a\nb\x1b", "j1", "{(1, 2): nan}")
    assert TextFormatter().format(record).endswith("[job_id=j1 job_attempt=2] a\n    b\\x1b")
