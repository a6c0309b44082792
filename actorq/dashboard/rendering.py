"""Fills in the templates. Whatever is put in one is escaped, so users' text stays text."""

from functools import partial
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from actorq.dashboard import words
from actorq.dashboard.pages import PAGES, Facts, Page
from actorq.dashboard.visit import Visit
from actorq.model.status import STATES
from actorq.model.words import counted
from actorq.telemetry.logs import printable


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
for _filter in (words.number, counted, words.span, words.relative, words.instant, words.pretty):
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
