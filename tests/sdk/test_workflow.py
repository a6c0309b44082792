# ruff: noqa: F401, F811
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

import pytest

from actorq import ConfigError, InvalidArguments, JobFailed, Permanent, Unique, chain, current, graph
from actorq.sdk.fitting import fits
from tests.support.fleet import ROOT
from tests.support.flows import app, echoing, harness, tables_with

DIAMOND = {"left": ["top"], "right": ["top"], "bottom": ["left", "right"], "aside": ["right"]}


@dataclass
class Page:
    words: list[str]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def step(app, ran):
    @app.task
    def step(name: str, fail: Literal["never", "once", "always"] = "never") -> Page:
        ran.append(name)
        if fail == "always":
            raise Permanent(name)
        assert fail == "never" or current().attempt > 1
        return Page([name, *sorted(page.words[0] for page in current().results.values())])

    return step


def diamond(step, **others):
    return graph({name: step.bind(name) for name in ["top", *DIAMOND]} | others, after=DIAMOND).enqueue_sync()


def states(job):
    return {name: each.status_sync().state for name, each in job.steps.items()}


def test_a_chain_runs_in_order_and_retries_only_the_step_that_failed(echoing, step, ran):
    job = chain(step.bind("a"), step.bind("b", "once"), step.bind("c")).enqueue_sync()
    echoing.drain_sync(raise_errors=False)
    assert (ran, job.result_sync()) == (["a", "b", "b", "c"], Page(["c", "a", "b"]))


def test_a_chain_stops_at_the_first_failure_and_its_result_names_that_step(echoing, step, ran):
    job = chain(step.bind("a", "always"), step.bind("b"), step.bind("c")).enqueue_sync()
    echoing.drain_sync(raise_errors=False)
    with pytest.raises(JobFailed, match=r"step 'step' was buried: .*Permanent: a"):
        job.result_sync()
    assert ran == ["a"]


def test_a_pipeline_feeds_each_result_to_the_next_step_and_to_its_keys(app, echoing, step):
    @app.task
    async def count(page: Page, times: int) -> int:
        return len(page.words) * times

    @app.task(tags=["n:{number}"], unique=Unique("{number}"))
    def show(number: float) -> str:
        return f"{number} {current().tags}"

    pipeline = step.bind("a").then(count, 7).then(show)
    job, _ = pipeline.enqueue_sync(id="same"), pipeline.enqueue_sync(id="same")
    assert (echoing.drain_sync(), job.result_sync()) == (3, "7 ['n:7']")


def test_a_step_whose_input_was_purged_is_cancelled_and_not_given_an_earlier_result(app, harness, step):
    relay = app.task(lambda page: page, name="relay")
    job = step.bind("a").then(relay.options(tags=["user"])).then(relay).enqueue_sync()
    harness.drain_sync(limit=1)

    @app.on("done")
    def purge(event):
        app.purge_tag_sync("user")

    harness.drain_sync()
    assert job.status_sync().state == "cancelled"


@pytest.mark.parametrize(
    ("steps_run", "states"), [(1, ["cancelled"] * 2), (2, ["done", "cancelled"]), (3, ["done"] * 2)]
)
def test_a_purge_reaches_the_later_steps_of_a_pipeline_and_a_cancel_does_not(app, harness, steps_run, states):
    ran = []
    relay = app.task(lambda text: ran.append(text) or text, name="relay")
    purged, spared = (relay.options(tags=[tag]).bind(tag).then(relay).then(relay) for tag in ("ada", "bob"))
    job = spared.enqueue_sync()
    harness.drain_sync(limit=1)
    assert (app.cancel_tag_sync("bob"), app.count_tag_sync("bob")) == (0, 0)
    harness.drain_sync()
    assert job.result_sync() == "bob"

    job = purged.enqueue_sync()
    harness.drain_sync(limit=steps_run)
    app.purge_tag_sync("ada")
    harness.drain_sync()
    later = [job.steps[name].status_sync() for name in ("relay#2", "relay#3")]
    assert [each.state for each in later] == states
    assert not any(each.args or each.result for each in later)
    assert ran.count("ada") == steps_run


def test_a_purge_erases_the_results_and_errors_that_other_steps_of_a_graph_have_from_its_jobs(app, harness):
    seen = []
    echo = app.task(lambda text: text, name="echo")

    @app.task
    def fail(text: str) -> None:
        seen.append(dict(current().results))
        raise Permanent(text)

    steps = {
        "tagged": echo.options(tags=["user"]).bind("ada@example.com"),
        "other": echo.bind("kept"),
        "reader": fail.bind("broken"),
        "failing": fail.options(tags=["user"]).bind("ada@example.com"),
        "skipped": echo.bind("never"),
    }
    job = graph(steps, after={"reader": ["tagged", "other"], "skipped": ["failing"]}).enqueue_sync()
    harness.drain_sync(raise_errors=False)
    assert "ada@" in job.steps["skipped"].status_sync().reason

    app.purge_tag_sync("user")
    app.kick_sync(job.steps["reader"].id)
    harness.drain_sync(raise_errors=False)
    assert seen[-1] == {"other": "kept"}
    assert job.steps["skipped"].status_sync().reason == "step 'failing' was purged"


@pytest.mark.parametrize("reader_is_last", [False, True])
def test_a_purge_erases_what_a_graph_with_a_buried_step_has_from_steps_that_were_pruned(app, echoing, reader_is_last):
    seen = []
    echo = app.task(lambda text: text, name="echo")

    @app.task
    def read() -> None:
        seen.append(dict(current().results))
        if len(seen) == 1:
            raise Permanent("broken")

    ada = echo.options(tags=["user"]).bind("ada@example.com")
    steps, after = {"tagged": ada, "other": echo.bind("kept"), "reader": read.bind()}, {"reader": ["tagged", "other"]}
    if not reader_is_last:
        steps["skipped"], after["skipped"] = ada, ["reader"]
    job = graph(steps, after=after).enqueue_sync()
    echoing.drain_sync(raise_errors=False)
    echoing.advance_sync(8 * 86400)
    assert [each.task for each in app.jobs_sync(state="done")] == []
    assert tables_with(echoing, b"ada@")

    app.purge_tag_sync("user")
    assert not tables_with(echoing, b"ada@")
    app.kick_sync(job.steps["reader"].id)
    echoing.drain_sync()
    assert seen[-1] == {"other": "kept"}


def test_a_purge_erases_an_error_that_pruned_steps_of_a_graph_repeated(app, harness):
    @app.task
    def fail(text: str) -> None:
        raise Permanent(text)

    steps = {name: fail.bind("broken") for name in ("skipped", "last", "other", "after other")}
    after = {"skipped": ["tagged"], "last": ["skipped"], "after other": ["other"]}
    graph({"tagged": fail.options(tags=["user"]).bind("ada@example.com"), **steps}, after=after).enqueue_sync()
    harness.drain_sync(raise_errors=False)
    harness.advance_sync(8 * 86400)
    app.purge_tag_sync("user")
    assert not tables_with(harness, b"ada@")


def test_a_pruned_step_leaves_its_tag_once_its_graph_holds_nothing_of_it(app, harness, step):
    chain(step.options(tags=["user"]).bind("a"), step.options(delay=9 * 86400).bind("b")).enqueue_sync()
    harness.drain_sync()
    harness.advance_sync(9 * 86400)
    assert len(app.list_tag_sync("user", ended_too=True)) == 1
    harness.drain_sync()
    harness.advance_sync(8 * 86400)
    assert not tables_with(harness, b"user")


def test_a_graph_fans_out_and_in_and_later_steps_read_earlier_results(echoing, step, ran):
    job = diamond(step)
    echoing.drain_sync()
    assert job.steps["bottom"].result_sync() == Page(["bottom", "left", "right", "top"])
    assert job.steps["left"].result_sync() == Page(["left", "top"])
    assert len(ran) == job.batch.wait_sync().done == 5


@pytest.mark.parametrize("state", ["buried", "cancelled"])
def test_a_step_that_fails_or_is_cancelled_cancels_what_follows_it_and_nothing_else(echoing, step, state):
    job = diamond(step, left=step.bind("left", "always"))
    if state == "cancelled":
        job.steps["left"].cancel_sync()
    echoing.drain_sync(raise_errors=False)
    assert states(job) == {"top": "done", "left": state, "right": "done", "bottom": "cancelled", "aside": "done"}
    assert job.batch.status_sync().complete


def test_cancelling_a_graphs_job_cancels_every_step_that_has_not_ended(echoing, step, ran):
    job = diamond(step)
    echoing.drain_sync(limit=1)
    assert job.cancel_sync()
    echoing.drain_sync()
    assert (ran, job.batch.status_sync().cancelled) == (["top"], 4)


def test_a_result_outlasts_the_retention_of_its_job(harness, step):
    job = chain(step.bind("a"), step.options(delay=3 * 86400).bind("b")).enqueue_sync()
    harness.drain_sync()
    harness.advance_sync(3 * 86400)
    harness.drain_sync()
    assert job.result_sync() == Page(["b", "a"])


def test_a_bad_graph_is_refused_when_it_is_defined(app, step):
    steps = {"a": step.bind("a"), "b": step.bind("b")}
    for define, message in [
        (lambda: graph(steps, after={"a": ["b"], "b": ["a"]}), "cycle, a -> b -> a"),
        (lambda: graph(steps, after={"a": ["a"]}), "cycle"),
        (lambda: graph(steps, after={"a": ["bb"]}), "Did you mean 'b'"),
        (lambda: graph(steps, after={"a": "b"}), "must be a list"),
        (lambda: graph({"a": step}), r"task\.bind"),
        (chain, "1 to 10,000 steps"),
        (lambda: steps["a"].then(step), "step returns Page, but 'name' of step takes str"),
        (lambda: steps["a"].then(steps["b"]), "takes a task"),
        (lambda: steps["a"].then(app.task(lambda: None, name="bare")), r"use chain\(\)"),
    ]:
        with pytest.raises(ConfigError, match=message):
            define()
    with pytest.raises(InvalidArguments, match="needs the argument 'more'"):
        steps["a"].then(app.task(lambda page, more: None, name="two"))


def test_a_result_fits_a_parameter_if_its_json_will():
    good = [(int, float), (int, int | None), (list[int], Sequence[float]), (Literal["a"], str), (Any, Page)]
    bad = [(float, int), (int | None, int), (list[int], list[str]), (bool, int), (datetime, date), (Page, str)]
    assert [pair for pair in good + bad if fits(*pair)] == good


TYPED = """
from typing import assert_type
from actorq import App
app = App()
@app.task
async def fetch(url: str) -> bytes: return b""
@app.task
def parse(body: bytes, strict: bool) -> int: return 0
@app.task
async def store(count: int) -> str: return ""
assert_type(fetch.bind("u").then(parse, strict=True).then(store).enqueue_sync().result_sync(), str)
fetch.bind("u").then(store)  # wrong
fetch.bind("u").then(parse, "yes")  # wrong
fetch.bind("u").then(parse, True).then(parse, True)  # wrong
fetch.options(delay=1).enqueue_on_commit(1)  # wrong
"""


def test_mypy_checks_each_link_of_a_pipeline(tmp_path):
    (program := tmp_path / "typed.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", "--strict", program]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    refused = {int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line}
    assert refused == {number for number, line in enumerate(TYPED.splitlines(), 1) if "# wrong" in line}, printed
