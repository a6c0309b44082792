"""Fills in the templates. Whatever is put in one is escaped, so users' text stays text."""

import json
from datetime import UTC, datetime

import jinja2
from markupsafe import Markup
from starlette.responses import HTMLResponse

from actorq.dashboard import filters
from actorq.dashboard.audit import Entry
from actorq.dashboard.context import Context
from actorq.dashboard.pages import PAGES, Page, Variables
from actorq.model.causes import one_line
from actorq.model.keys import digest
from actorq.model.status import STATES
from actorq.model.words import counted
from actorq.telemetry.logs import printable

LONGEST_VALUE = 20_000


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 or value == int(value) else f"{value:.1f}"


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{number(round(seconds, 1))} s" if seconds >= 1 else f"{number(seconds * 1000)} ms"


def relative(moment: datetime) -> str:
    ahead = round((moment - datetime.now(UTC)).total_seconds())
    return "now" if not ahead else f"in {span(ahead)}" if ahead > 0 else f"{span(-ahead)} ago"


def instant(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3] + " UTC"


def size(byte_count: int) -> str:
    return f"{number(byte_count / 1e9)} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.0f} MB"


def element_id(*subject: object) -> str:
    """The id of the row or control that stands for this subject. A refresh matches elements by it."""
    return f"e{digest(repr(subject).encode(), 8)}"


def pretty(value: object) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False, default=str)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}\n… `actorq show` prints the rest."


def _visible(value: object) -> object:
    """Escape control characters, which could make text read as something else."""
    return value if isinstance(value, Markup) else "" if value is None else printable(str(value))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("actorq.dashboard"),
    autoescape=True,
    finalize=_visible,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
for _filter in (number, counted, span, relative, instant, pretty, size, one_line):
    _templates.filters[_filter.__name__] = _filter
_templates.globals |= {"PAGES": PAGES, "STATES": STATES, "filter_names": filters, "element_id": element_id}


def way_back(context: Context) -> str | None:
    """The place that the reader came from, if the address names one of the dashboard's own."""
    where = context.query.get("back", "")
    return where if where.partition("?")[0] in PAGES else None


def render(context: Context, page: Page, notice: Entry | None, variables: Variables, status: int = 200) -> HTMLResponse:
    """Render a page. `variables["undone"]` lists pauses and resumes that no longer hold, which get no notice."""
    if notice and notice.result == "done" and (notice.name, notice.parameters) in variables.get("undone", ()):
        notice = None
    common = {
        "page": page,
        "context": context,
        "link": context.link,
        "here": context.here(),
        "back": way_back(context),
        "namespace": context.client.settings.namespace,
        "now": datetime.now(UTC),
        "notice": notice,
        "still_running": 0,
        "trouble": None,
    }
    return HTMLResponse(_templates.get_template(f"{page.view.__name__}.html").render(common | variables), status)
