"""The private names of dependencies that actorq relies on. Raise an upper bound only if these pass on the new version.

Those of aiormq and aio-pika are tested in tests/broker/test_private_names.py.
"""

import subprocess
import sys
import tomllib

import pytest
import sqlalchemy as sql
from packaging.requirements import Requirement

from actorq.runtime.postgres import _BytewiseText
from tests.support.fleet import ROOT

# In a process of its own, since a provider can be set only once.
PROVIDERS = """
from opentelemetry import metrics, trace
from actorq.telemetry import sends, tracing

print(tracing.is_on(), sends.is_on())
trace.set_tracer_provider(trace.NoOpTracerProvider())
print(tracing.is_on(), sends.is_on())
metrics.set_meter_provider(metrics.NoOpMeterProvider())
print(tracing.is_on(), sends.is_on())
"""


@pytest.mark.parametrize("name", ["aio-pika", "aiormq", "opentelemetry-api", "sqlalchemy"])
def test_a_dependency_whose_private_names_are_used_has_an_upper_bound(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [each for listed in lists for each in map(Requirement, listed) if each.name == name]
    assert any(bound.operator == "<" for each in requirements for bound in each.specifier)


def test_opentelemetry_keeps_its_providers_where_actorq_looks_for_them():
    done = subprocess.run([sys.executable, "-c", PROVIDERS], cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == ["False False", "True False", "True True"], done.stderr


def test_sqlalchemy_renders_column_types_with_the_compiler_that_the_postgresql_store_gives_it():
    dialect = sql.create_engine("postgresql+psycopg://").dialect
    dialect.type_compiler_instance = _BytewiseText(dialect)
    table = sql.Table("rows", sql.MetaData(), sql.Column("key", sql.Text))
    assert 'TEXT COLLATE "C"' in str(sql.schema.CreateTable(table).compile(dialect=dialect))
