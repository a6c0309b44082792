"""Who may look, and which requests may act."""

import base64
import inspect
import ipaddress
import logging
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from actorq.model.errors import ConfigError

# Gives the operator's name, or None to refuse.
Identify = Callable[[Request], Awaitable[str | None] | str | None]

SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

log = logging.getLogger("actorq.dashboard")


class Access:
    def __init__(self, login: str | Identify | None, *, read_only: bool) -> None:
        self.read_only = read_only
        self._identify = _this_machine_only if login is None else login if callable(login) else _basic_login(login)

    async def admit(self, request: Request) -> str:
        """The operator's name. Raises if this request is not allowed."""
        answer = self._identify(request)
        operator = await answer if inspect.isawaitable(answer) else answer
        if not operator:
            _log_refusal(request)
            raise HTTPException(403, "Log in to the application first.")
        if request.method not in ("GET", "HEAD"):
            if self.read_only:
                raise HTTPException(403, "This dashboard is read-only.")
            if not _is_same_origin(request):
                raise HTTPException(403, "An action must come from one of the dashboard's own pages.")
        return str(operator)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _this_machine_only(request: Request) -> str:
    # A site can point its own name at 127.0.0.1, and a proxy makes every client look local.
    direct = not {"forwarded", "x-forwarded-for", "x-real-ip"} & set(request.headers)
    if direct and request.client and is_loopback(request.client.host) and is_loopback(_host_name(request)):
        return "local"
    raise HTTPException(403, "Without a login, the dashboard answers only this machine, at localhost. Give it a login.")


def _host_name(request: Request) -> str | None:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return None


def _basic_login(login: str) -> Identify:
    user, _, password = login.partition(":")
    if not (user and password):
        raise ConfigError("The dashboard's login must be written USER:PASSWORD, with neither part empty.")
    expected = base64.b64encode(login.encode())

    def identify(request: Request) -> str:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic" and secrets.compare_digest(given.encode(), expected):
            return user
        if scheme:  # A browser first asks without any.
            _log_refusal(request)
        raise HTTPException(401, "Log in.", {"WWW-Authenticate": 'Basic realm="actorq", charset="UTF-8"'})

    return identify


def _log_refusal(request: Request) -> None:
    """Log a refused login, but not the name that was given, which may be a password in the wrong field."""
    log.warning("Refused a login from %s.", request.client.host if request.client else "an unknown address")


def _is_same_origin(request: Request) -> bool:
    """Check by two headers that pages cannot forge. Browsers send the first only over HTTPS and to localhost."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    host = request.headers.get("host")
    return request.headers.get("origin") in (f"http://{host}", f"https://{host}")
