"""Broker URLs, checked here because aiormq takes a mistyped option for "turn it off"."""

import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from actorq.model.errors import ConfigError, suggest

# A silent node is given up after a little over one period. The broker gives up a silent process after two or three.
DEFAULT_HEARTBEAT = 10

_TLS_OPTIONS = ("cafile", "certfile", "keyfile")
_OPTIONS = ("heartbeat", "name", "auth", *_TLS_OPTIONS)
_SHAPE = "Write it as amqp://USER:PASSWORD@HOST:PORT/VHOST, with any of '/?#@ ' in the password %-encoded."


@dataclass(frozen=True)
class Endpoint:
    """One node. Only `label` may be shown."""

    label: str
    url: str = field(repr=False)
    heartbeat: int
    tls: ssl.SSLContext | None


def parse_urls(text: str) -> list[Endpoint]:
    if text.startswith("memory:"):
        raise ConfigError("memory:// serves only an App inside its own process, as a Harness does. Use an amqp:// URL.")
    return [_parse(url) for url in text.split() or [""]]


def without_passwords(text: str) -> str:
    """For text that may quote a URL, as an error about a misplaced argument does."""
    return re.sub(r"(://[^\s:/@]*:)\S*@", r"\1***@", text)


def _parse(url: str) -> Endpoint:
    if not url.isprintable():
        raise ConfigError("The broker URL has a character that is not printable text. Retype it, or %-encode it.")
    # No error quotes the URL: when it is malformed, any part of it might be the password.
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ConfigError(f"The broker URL has no valid host and port. {_SHAPE}") from None
    if parts.scheme not in ("amqp", "amqps"):
        raise ConfigError(f"The broker URL must start with amqp:// or amqps://. {_SHAPE}")
    if not parts.hostname or parts.fragment or "@" in parts.path + parts.query:
        raise ConfigError(f"The broker URL has no valid host and port. {_SHAPE}")
    options = {"heartbeat": str(DEFAULT_HEARTBEAT), **dict(parse_qsl(parts.query, keep_blank_values=True))}
    for name in options.keys() - _OPTIONS:
        fix = suggest(name, _OPTIONS, f"It takes {', '.join(_OPTIONS)}.")
        raise ConfigError(f"The broker URL has an unknown option {name!r}. {fix}")
    if not (re.fullmatch("[0-9]{1,5}", options["heartbeat"]) and 0 < int(options["heartbeat"]) < 65535):
        raise ConfigError("heartbeat in the broker URL must be whole seconds, 1 or more, as in ?heartbeat=15.")
    if options.get("auth", "plain").lower() not in ("plain", "external"):
        raise ConfigError("auth in the broker URL must be plain or external.")
    files = {name: options.pop(name) for name in _TLS_OPTIONS if name in options}
    if files and parts.scheme != "amqps":
        raise ConfigError(f"The broker URL has {next(iter(files))} but no TLS. Start it with amqps://.")
    tls = _tls_context(files) if parts.scheme == "amqps" else None
    label = f"{parts.hostname}:{port or (5671 if tls else 5672)}"
    return Endpoint(label, parts._replace(query=urlencode(options)).geturl(), int(options["heartbeat"]), tls)


def _tls_context(files: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=files.get("cafile"))
        if "certfile" in files:
            context.load_cert_chain(files["certfile"], files.get("keyfile"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot load the TLS files in the broker URL, {files}: {error}.") from None
    return context
