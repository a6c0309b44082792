"""The command line of a benchmark whose cases each print rows of one table."""

import argparse
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from benchmarks.servers import Servers

Rows = Iterator[tuple[str, str]]


def run_cases(name: str, *functions: Callable[[Servers, float], Rows]) -> None:
    """Each function takes the servers and the scale, and yields what it measures with the result."""
    cases = {case.__name__: case for case in functions}
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}", description=f"Measure {name}.")
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="multiply every size by X")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be above 0")
    print("| Measure | Result |\n| --- | --- |")
    with ExitStack() as stack:
        servers = Servers(stack)
        for case in options.cases:
            for title, result in cases[case](servers, options.scale):
                print(f"| {title} | {result} |", flush=True)
