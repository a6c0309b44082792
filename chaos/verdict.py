"""Runs the checks, and says how each promise fared."""

from collections import Counter
from typing import NamedTuple

from chaos.evidence import QUEUE, Evidence
from chaos.promises import PROMISES
from chaos.repeats import causes, repeats

SHOWN = 8


class Verdict(NamedTuple):
    promise: str
    cases: int
    breaches: list[str]


def judge(seen: Evidence, *, timed: bool = True) -> list[Verdict]:
    verdicts = []
    for promise in PROMISES:
        cases = [case for check in promise.checks + promise.timed * timed for case in check(seen)]
        verdicts.append(Verdict(promise.name, len(cases), list(filter(None, cases))))
    return verdicts


def report(seen: Evidence, verdicts: list[Verdict]) -> str:
    extra = Counter[str]()
    for job, runs in repeats(seen):
        extra[next((fault.kind for fault in causes(seen, job, runs)), "no fault")] += len(runs) - 1
    confirmed = sum(lot.count for call in seen.enqueues if not call.error for lot in call.lots)
    began, ended = seen.enqueues[0].began, seen.enqueues[-1].ended
    stalls = sum(fault.kind == "stall" for fault in seen.faults)
    calm = seen.calm(began, ended, "dispatcher", QUEUE)
    lines = [
        f"{confirmed:,} confirmed jobs, {len(seen.runs):,} runs, {len(seen.cancels):,} cancels, {ended - began:.0f} s.",
        f"{len(seen.injected):,} faults: {_tally(Counter(fault.kind for fault in seen.injected))}.",
        f"{extra.total():,} repeats: {_tally(extra)}.",
        f"{stalls:,} stalls that nobody injected. Broker, dispatcher and workers all kept up for {calm:.0f} s.",
        "",
    ]
    for promise, cases, breaches in verdicts:
        outcome = f"BROKEN in {len(breaches):,} of" if breaches else "held in" if cases else "not tried:"
        lines.append(f"{promise:<44}{outcome} {cases:,} cases")
        lines += [f"    {breach}" for breach in breaches[:SHOWN]]
    return "\n".join(lines)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"
