"""A finished race as Markdown or JSON."""

import json
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]

from benchmarks.contenders import VARIANT_TARGETS
from benchmarks.metrics import BEST_PEER, METRICS, Limit, Metric, Ratio, Results, each
from benchmarks.race import Race


def as_markdown(race: Race) -> str:
    results = race.results
    parts = [_figures(results), _targets(results)]
    ran = {key.partition(".")[0] for figures in results.values() for key in figures}
    once = ", ".join(case.name for case in race.cases if case.once and case.name in ran)
    notes = [
        *(f"**Failed:** {failure}" for failure in race.failures),
        f"Medians of interleaved rounds: {race.rounds}{f' (one for {once})' if once else ''}. "
        f"Scale: {race.scale:g}. Unless a row says otherwise: no-op jobs, one producer process and one worker. "
        "A drain is timed inside the worker, from the first job's start to the last one's end.",
        "On RabbitMQ, all use quorum queues, publisher confirms and late acks.",
        *(f"{contender.name}: {contender.settings}." for contender in race.contenders),
        f"Versions: {', '.join(f'{name} {version}' for name, version in _versions(race).items())}.",
        f"Hardware: {_hardware()}.",
    ]
    parts.append("\n".join(f"- {note}" for note in notes))
    return "\n\n".join(filter(None, parts))


def as_json(race: Race) -> str:
    results = race.results
    targets = [
        {"metric": metric.key, "kind": kind, "target": metric.describe(target)} | {"met": metric.meets(target, results)}
        for metric in METRICS
        for kind, targets in (("must", metric.must), ("aim", metric.aim))
        for target in each(targets)
    ]
    report = {
        "results": results,
        "samples": race.samples,
        "units": {metric.key: metric.unit for metric in METRICS},
        "targets": targets,
        "failures": race.failures,
        "rounds": race.rounds,
        "scale": race.scale,
        "settings": {contender.name: contender.settings for contender in race.contenders},
        "versions": _versions(race),
        "hardware": _hardware(),
    }
    return json.dumps(report, indent=2)


def _figures(results: Results) -> str:
    names = [name for name in results if name not in VARIANT_TARGETS]
    rows = []
    for metric in METRICS:
        if any(figures := [_figure(metric, results, name) for name in names]):
            advantage = metric.advantage(results, "actorq", BEST_PEER)
            rows.append([f"{metric.title} ({metric.unit})", *figures, f"{advantage:.2f}x" if advantage else ""])
    return _table(["", *names, f"Against {BEST_PEER}"], rows, align="--:")


def _targets(results: Results) -> str:
    rows = [
        [
            metric.title,
            f"{_figure(metric, results, 'actorq')} {metric.unit}",
            *(
                "; ".join(_verdict(metric, target, results) for target in each(targets))
                for targets in (metric.must, metric.aim)
            ),
        ]
        for metric in METRICS
        if metric.must and metric.key in results.get("actorq", {})
    ]
    return _table(["", "actorq", "must reach", "aim"], rows, align="---")


def _figure(metric: Metric, results: Results, contender: str) -> str:
    value = metric.figure(results, contender)
    return "" if value is None else f"{value:,.{metric.digits}f}"


def _verdict(metric: Metric, target: Ratio | Limit, results: Results) -> str:
    word = {True: "pass", False: "**fail**", None: "not run"}[metric.meets(target, results)]
    advantage = metric.advantage(results, "actorq", target.peer) if isinstance(target, Ratio) else None
    return f"{metric.describe(target)}: {word}" + (f", at {advantage:.2f}x" if advantage else "")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], *, align: str) -> str:
    if not rows:
        return ""
    rule = ["---", *[align] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _versions(race: Race) -> dict[str, str]:
    return race.versions | {"Python": platform.python_version()}


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.+)", info.read_text()) if info.exists() else []
    processor = models[0] if models else platform.machine()
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {psutil.cpu_count()} logical cores, {memory:.0f} GiB, {platform.system()}"
