"""Runs the examples in the README and docs/. A page is one program, made of its fenced blocks in order:

python                    is run; a `text` block right after it is exactly what it prints
python title="NAME.py"    is saved in the current folder; tasks.py is also served by `actorq run tasks:app`
console                   has commands after `$ `, which are run, and what they print

In shown output, `...` stands for any text. Other blocks, such as `sh`, are not run.
A page whose examples read REDIS_URL gets a Redis.
"""

import contextlib
import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from actorq.model.values.encryption import new_key
from actorq.wire.addresses import ACTORS
from devkit.redis import redis
from tests.support.fleet import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r'^```(?P<kind>\w*)(?: title="(?P<file>.+?)")?\n(?P<body>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?',
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SEPARATOR = "\x1e"


def examples(page):
    """Each example as Python, with the output that the page shows."""
    for block in BLOCK.finditer(page.read_text()):
        if block["kind"] == "python" and not block["file"]:
            yield block["body"], block["output"] or ""
        elif block["kind"] == "console":
            for command, output in COMMAND.findall(block["body"]):
                yield f"__import__('subprocess').run({command!r}, shell=True, check=True)", output


def name(page):
    return str(page.relative_to(ROOT))


def pages_with_examples(root):
    return [page for page in (root / "README.md", *sorted((root / "docs").rglob("*.md"))) if any(examples(page))]


def check_examples(page, fleet):
    with contextlib.ExitStack() as stack:
        if any("REDIS_URL" in program for program, _ in examples(page)):
            fleet.environment |= {"REDIS_URL": stack.enter_context(redis()), "REDIS_PROVIDER": ""}
        run_page(page, fleet)


def run_page(page, fleet):
    fleet.environment["ACTORQ_SECRET_KEYS"] = new_key()
    for block in BLOCK.finditer(page.read_text()):
        if block["file"]:
            (fleet.folder / block["file"]).write_text(block["body"])
    if (fleet.folder / "tasks.py").exists():
        fleet.queues.update(re.findall(r'queue="(.+?)"', page.read_text()))
        served = fleet.start("run", "tasks:app")
        for part in ("worker", *(f"{actor.name} actor" for actor in ACTORS)):
            fleet.await_log(served, f"The {part} is running")
        served.wait_until(lambda: any(worker.queues for worker in fleet.client.workers()), "announce its tasks")
    programs, shown = zip(*examples(page), strict=True)
    (fleet.folder / "page.py").write_text(f"\nprint(end={SEPARATOR!r})\n".join(programs))
    environment = fleet.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    run = subprocess.run(
        [sys.executable, "-u", "page.py"],
        cwd=fleet.folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert run.returncode == 0, run.stderr
    for program, expected, printed in zip(programs, shown, run.stdout.split(SEPARATOR), strict=True):
        printed = re.sub(r" +\n", "\n", printed)
        assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), f"{program}\n{printed}"


@pytest.mark.parametrize("page", pages_with_examples(ROOT), ids=name)
def test_the_examples_print_what_the_page_shows(page, fleet):
    check_examples(page, fleet)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [name(page) for page in PAGES[1:] if f"]({name(page)})" not in readme] == []


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_to_a_file_and_a_heading_that_exist():
    broken = []
    for page in (*PAGES[1:], *ROOT.glob("*.md"), ROOT / "services/shop/README.md"):
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name(page)}: {path}#{anchor}")
    assert broken == []
