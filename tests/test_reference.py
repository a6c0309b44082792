"""docs/reference/api.md has every public name, setting and command."""

import importlib
import re

import pytest

import actorq
from actorq.cli.commands import COMMANDS, cli
from tests.support.fleet import ROOT

REFERENCE = (ROOT / "docs/reference/api.md").read_text()
CODE = set(re.findall(r"[\w-]+", " ".join(re.findall("`(.+?)`", REFERENCE))))
MODULES = [
    "actorq",
    *(
        f"actorq.{name}"
        for name in ("dashboard", "django", "durable", "outbox", "resque", "scripts", "sentry", "testing")
    ),
]

# What the other parts of actorq use of these classes, and users do not.
INTERNAL = {
    "App": "catalogue client codecs codecs_changed in_worker job_maker known_codecs layers make_job on_commit "
    "now prepare queues read_result running settings submit transport using",
    "Task": "bound_options",
    "Call": "args as_by_name by_name definition hints is_plain link_to",
}


def commands(app=cli, path=()):
    for name in app:
        if not name.startswith("-"):
            if app[name].default_command:
                yield (*path, name), app[name]
            yield from commands(app[name], (*path, name))


@pytest.mark.parametrize("module", MODULES)
def test_every_exported_name_is_listed(module):
    assert set(importlib.import_module(module).__all__) - CODE == set()


@pytest.mark.parametrize("name", ["App", "Task", "Call", "Pipeline", "GraphJob", "Batch", "JobStatus", "Attempt"])
def test_every_method_and_field_is_listed(name):
    public = {each.removesuffix("_sync") for each in dir(getattr(actorq, name)) if not each.startswith("_")}
    assert public - set(INTERNAL.get(name, "").split()) - CODE == set()


def test_every_variable_that_the_source_names_is_listed():
    source = " ".join(file.read_text() for file in (ROOT / "actorq").rglob("*.py"))
    assert set(re.findall(r'"(ACTORQ_[A-Z_]*[A-Z])"', source)) - CODE == set()


def test_every_command_is_listed_with_every_option():
    rows = [row for row in REFERENCE.splitlines() if row.startswith("| `actorq ")]
    found = dict(commands())
    assert len(found) > sum(map(len, COMMANDS.values()))
    for path, command in found.items():
        assert any(set(path) <= set(re.findall(r"\w+", row.split(" | ")[0])) for row in rows), path
        options = {each.name for each in command.assemble_argument_collection() if each.show and not each.children}
        assert {name for name in options if name.startswith("--")} - CODE == set(), path
