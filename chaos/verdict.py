"""Runs the checks, and says how each promise fared."""

from collections import Counter
from typing import NamedTuple

from chaos.checks import promises
from chaos.checks.isolation import stops
from chaos.evidence import Evidence
from chaos.repeats import causes, repeats
from chaos.rig import WORKERS

SHOWN = 8


class Verdict(NamedTuple):
    promise: str
    cases: int
    breaches: list[str]
    # The checks that had no case to judge.
    untried: list[str]

    @property
    def passed(self) -> bool:
        return not (self.breaches or self.untried)


def judge(seen: Evidence, *, timed: bool = True) -> list[Verdict]:
    verdicts = []
    for promise in promises(seen):
        by_check = {check.__name__: list(check(seen)) for check in promise.checks + promise.timed * timed}
        breaches = [case for cases in by_check.values() for case in cases if case]
        untried = [name.replace("_", " ") for name, cases in by_check.items() if not cases]
        verdicts.append(Verdict(promise.name, sum(map(len, by_check.values())), breaches, untried))
    return verdicts


def report(seen: Evidence, verdicts: list[Verdict]) -> str:
    extra = Counter[str]()
    for job, runs in repeats(seen):
        extra[next((fault.kind for fault in causes(seen, job, runs)), "no fault")] += len(runs) - 1
    confirmed = sum(spec.count for call in seen.enqueues if not call.error for spec in call.specs)
    began, ended = seen.enqueues[0].began, seen.enqueues[-1].ended
    stalls = sum(fault.kind == "stall" for fault in seen.faults)
    slow = sum(each.ended - each.began for each in seen.slowdowns if began < each.began < ended)
    calm = seen.calm(began, ended, "dispatcher", *WORKERS)
    memory = Counter({member: round(megabytes) for member, megabytes in seen.peak_memory.items()})
    lines = [
        f"{confirmed:,} confirmed jobs, {len(seen.runs):,} runs, {len(seen.cancels):,} cancels, {ended - began:.0f} s.",
        f"{len(seen.injected):,} faults: {_tally(Counter(fault.kind for fault in seen.injected))}.",
        f"{extra.total():,} repeats: {_tally(extra)}.",
        f"The probe saw {stalls:,} stalls, and {slow:.0f} s lost in waiting for a core.",
        f"For {calm:.0f} s nothing excused the broker, the dispatcher or the workers.",
        f"Peak MB of one process: {_tally(memory)}.",
    ]
    if longest := max(stops(seen), key=lambda stop: stop[2], default=None):
        lines.append("The longest stop for a fault of one node ({}): {}, {:.0f} s.".format(*longest))
    lines.append("")
    for promise, cases, breaches, untried in verdicts:
        outcome = f"BROKEN in {len(breaches):,} of" if breaches else "NOT PROVED by" if untried else "held in"
        lines.append(f"{promise:<48}{outcome} {cases:,} cases")
        lines += [f"    {breach}" for breach in breaches[:SHOWN]]
        lines += [f"    no case for the check that {check}" for check in untried]
    return "\n".join(lines)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"
