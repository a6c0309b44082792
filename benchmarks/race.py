"""Runs the chosen cases on the chosen contenders, and keeps every sample."""

import statistics
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from benchmarks.cases import Case
from benchmarks.contenders import VARIANT_TARGETS, Contender
from benchmarks.metrics import Results
from benchmarks.servers import Servers
from benchmarks.trial import Entry
from devkit.workspace import ProcessError


@dataclass
class Race:
    contenders: Sequence[Contender]
    cases: Sequence[Case]
    rounds: int
    scale: float
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def run(self) -> None:
        for contender in self.contenders:
            self.versions |= contender.versions()  # This installs it too, before anything is timed.
        with ExitStack() as stack:
            servers = Servers(stack)
            for case, contender in self._schedule():
                self._run_trial(case, Entry(contender, servers, self.scale))
            self.versions |= servers.versions

    @property
    def results(self) -> Results:
        """Medians, except that the ledger has to keep up every time."""
        results = {
            contender: {key: statistics.median(values) for key, values in figures.items()}
            for contender, figures in self.samples.items()
        }
        samples = [each for figures in self.samples.values() for each in figures.items()]
        if lags := [max(values) for key, values in samples if key.endswith(".ledger")]:
            results.setdefault("actorq", {})["ledger"] = max(lags)
        if plain := results.get("actorq", {}).get("through.rate"):
            for variant in VARIANT_TARGETS.keys() & results.keys():
                results["actorq"][f"through.{variant}"] = results[variant]["through.rate"] / plain
        return results

    def _schedule(self) -> list[tuple[Case, Contender]]:
        # Interleaved, so that a slow spell of the machine does not fall on one contender alone.
        repeated = [case for case in self.cases if not case.once]
        cases = repeated * self.rounds + [case for case in self.cases if case.once]
        return [(case, each) for case in cases for each in self.contenders if case.admits(each)]

    def _run_trial(self, case: Case, entry: Entry) -> None:
        name = entry.contender.name
        print(f"{case.name}, {name}:", end=" ", file=sys.stderr, flush=True)
        start = time.monotonic()
        try:
            figures = case.run(entry)
        except ProcessError as error:  # The other trials are still worth having.
            self.failures.append(f"{case.name}, {name}: {str(error).partition('. Its last')[0]}")
            print(error, file=sys.stderr)
            return
        for key, value in figures.items():
            self.samples.setdefault(name, {}).setdefault(key, []).append(value)
        summary = ", ".join(f"{key.partition('.')[2]} {round(value, 2)}" for key, value in figures.items())
        print(f"{summary} ({time.monotonic() - start:.0f} s)", file=sys.stderr)
