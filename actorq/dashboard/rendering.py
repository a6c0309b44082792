"""Fills in the templates. Whatever is put in one is escaped, so users' text stays text."""

import json
from datetime import UTC, datetime
from functools import partial
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from actorq.dashboard.pages import PAGES, Facts, Page
from actorq.dashboard.visit import Visit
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


def pretty(value: object) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False, default=str)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}\n… `actorq show` prints the rest."


def _visible(value: object) -> object:
    """Control characters could make text read as something else."""
    return value if isinstance(value, Markup) else "" if value is None else printable(str(value))


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("actorq.dashboard"),
    autoescape=True,
    finalize=_visible,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
for _filter in (number, counted, span, relative, instant, pretty):
    _templates.filters[_filter.__name__] = _filter
_templates.globals |= {"PAGES": PAGES, "STATES": STATES}


def link(request: Request, path: str, /, **query: object) -> str:
    """Names go in the query, where a slash or two dots mean nothing."""
    address = quote(request.scope.get("root_path", "").rstrip("/")) + path
    return f"{address}?{urlencode(query)}" if query else address


def render(visit: Visit, page: Page, facts: Facts, status: int = 200) -> HTMLResponse:
    template = _templates.get_template(f"{page.view.__name__}.html")
    frame = {
        "page": page,
        "visit": visit,
        "link": partial(link, visit.request),
        "namespace": visit.client.settings.namespace,
        "notice": visit.audit.find(visit.query.get("notice")),
        "trouble": None,
    }
    return HTMLResponse(template.render(frame | facts), status)
