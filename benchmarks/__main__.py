"""The command line: `python -m benchmarks`."""

import argparse
import math
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from benchmarks.cases import CASES, GROUPS
from benchmarks.chart import as_svg
from benchmarks.contenders import CONTENDERS
from benchmarks.race import Race
from benchmarks.report import as_json, as_markdown
from devkit.programs import InstallError

T = TypeVar("T")


def main() -> int:
    contenders = {contender.name.lower(): contender for contender in CONTENDERS}
    cases = {case.name: case for case in CASES}
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Race actorq against its peers. The report goes to stdout, and progress to stderr.",
        epilog="Exits with 1 if a trial could not finish. A missed target shows only in the report.",
    )
    add = parser.add_argument
    add("--only", type=_some_of(contenders, {}), default=CONTENDERS, metavar="A,B", help=", ".join(contenders))
    add("--cases", type=_some_of(cases, GROUPS), default=CASES, metavar="A,B", help=", ".join([*GROUPS, *cases]))
    add("--rounds", type=int, default=3, metavar="N", help="report the median of N rounds (default: 3)")
    add("--scale", type=float, default=1, metavar="X", help="multiply every number of jobs by X, such as 0.1")
    add("--json", action="store_true", help="print JSON, with every sample, instead of Markdown")
    add("--chart", type=Path, metavar="FILE", help="also draw the results, as SVG")
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.scale < math.inf:
        parser.error("--rounds and --scale must be above 0")
    if not any(case.admits(contender) for case in options.cases for contender in options.only):
        parser.error("none of these contenders takes part in these cases")

    race = Race(options.only, options.cases, options.rounds, options.scale)
    try:
        race.run()
    except InstallError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        race.failures.append("interrupted")
    print(as_json(race) if options.json else as_markdown(race))
    if options.chart:
        options.chart.write_text(as_svg(race.results))
    return 1 if race.failures else 0


def _some_of(choices: Mapping[str, T], groups: Mapping[str, list[str]]) -> Callable[[str], list[T]]:
    def parse(text: str) -> list[T]:
        names = [name for word in text.lower().split(",") for name in groups.get(word, [word])]
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(choices)}")
        return [choice for name, choice in choices.items() if name in names]

    return parse


if __name__ == "__main__":
    sys.exit(main())
