"""Commands that say whether all is well."""

import textwrap
from typing import Annotated

from cyclopts import Parameter

from actorq.cli.options import ClientOptions, Duration, duration
from actorq.cli.output import as_json, cell, print_list, styled, terminal_width
from actorq.model.errors import ActorqError
from actorq.model.listings import Finding
from actorq.model.words import counted

IDS_SHOWN = 10
MARGIN = " " * 15


def health(
    *,
    timeout: Annotated[Duration, Parameter(help="How long an actor may take to answer.")] = "3s",
    common: ClientOptions = ClientOptions(),
) -> None:
    with common.client() as client:
        actors = client.health(timeout=duration("--timeout", timeout, positive=True))
    rows = (
        (each.name, each.state, each.lag_seconds and f"{each.lag_seconds * 1000:,.0f} ms", each.backlog)
        for each in actors
    )
    print_list(actors, ["actor", "state", "lag", "backlog"], rows, json=common.json, empty="")
    if missing := [each.name for each in actors if not each.ok]:
        raise ActorqError(f"No answer from: {', '.join(missing)}. `actorq doctor` gives the fix.")


def doctor(
    *,
    resend: Annotated[bool, Parameter(help="Resend the jobs that the broker has lost.")] = False,
    common: ClientOptions = ClientOptions(),
) -> None:
    with common.client() as client:
        findings = client.doctor(resend=resend)
    if common.json:
        print(as_json(findings))
    else:
        for finding in findings:
            _describe(finding)
    if problems := sum(not finding.ok for finding in findings):
        raise ActorqError(f"Found {counted(problems, 'problem')}.")


def _describe(finding: Finding) -> None:
    mark = styled("ok  ", "green") if finding.ok else styled("FAIL", "red")
    more = len(finding.ids) - IDS_SHOWN
    lines = [finding.detail, *finding.ids[:IDS_SHOWN]]
    lines += [f"and {more:,} more, which --json lists"] if more > 0 else []
    lines += [f"Fix: {finding.fix}"] if finding.fix else []
    if width := terminal_width():
        room = max(width - len(MARGIN), 40)
        lines = [part for line in lines for part in textwrap.wrap(line, room, break_on_hyphens=False)]
    print(f"{mark} {finding.check:<10}" + f"\n{MARGIN}".join(map(cell, lines)))
