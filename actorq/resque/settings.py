"""Where Resque's Redis is, with goworker's defaults."""

import os
import re
import ssl
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from actorq.model.errors import ConfigError

DEFAULT_URL = "redis://localhost:6379/"
DEFAULT_NAMESPACE = "resque:"
DEFAULT_CONNECTIONS = 2
TIMEOUT = 10.0

_SHAPE = (
    "Write it as redis://:PASSWORD@HOST:PORT/DB, rediss://... or unix:///PATH?db=DB, "
    "with any of '/?#@' in the password %-encoded."
)


class RedisSettings:
    """Where Redis is. Only `label` is safe to show. `options` are the keywords of a redis-py connection."""

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str = DEFAULT_NAMESPACE,
        connections: int = DEFAULT_CONNECTIONS,
        tls_cert: str | os.PathLike[str] | None = None,
        insecure_tls: bool = False,
    ) -> None:
        if connections < 1:
            raise ConfigError(f"Redis needs 1 connection or more, not {connections}.")
        self.namespace = namespace
        self.connections = connections
        variable = os.environ.get("REDIS_PROVIDER") or "REDIS_URL"  # It names another variable, as on Heroku.
        self.scheme, self.options = _parse(url or os.environ.get(variable, "").strip() or DEFAULT_URL)
        if self.scheme == "rediss":
            self.options |= _tls_options(tls_cert, insecure_tls)
        elif tls_cert or insecure_tls:
            raise ConfigError("There is a TLS setting, but the Redis URL has no TLS. Start it with rediss://.")
        self.label = self.options.get("path") or f"{self.options['host']}:{self.options['port']}"

    def open(self, library: Any) -> Any:
        """A client of `library`, which is `redis` or `redis.asyncio`. It connects on first use."""
        kind = {"redis": "Connection", "rediss": "SSLConnection", "unix": "UnixDomainSocketConnection"}[self.scheme]
        # Connections of a pool that we make repeat no command, which could push a job twice.
        pool = library.BlockingConnectionPool(
            connection_class=getattr(library, kind),
            max_connections=self.connections,
            timeout=None,
            protocol=2,
            socket_timeout=TIMEOUT,
            socket_connect_timeout=TIMEOUT,
            **self.options,
        )
        return library.Redis.from_pool(pool)

    def key(self, *parts: str) -> str:
        return self.namespace + ":".join(parts)


def _parse(url: str) -> tuple[str, dict[str, Any]]:
    # No error quotes the URL: when it is malformed, any part of it might be the password.
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ConfigError(f"The Redis URL has no valid host and port. {_SHAPE}") from None
    if parts.scheme not in ("redis", "rediss", "unix"):
        raise ConfigError(f"The Redis URL has an unknown scheme. {_SHAPE}")
    local = parts.scheme == "unix"
    if parts.fragment or "@" in parts.path + parts.query or (local and (parts.hostname or not parts.path)):
        raise ConfigError(f"The Redis URL has no valid address. {_SHAPE}")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    database = query.pop("db", "" if local else parts.path.strip("/")) or "0"
    if query or not re.fullmatch("[0-9]{1,9}", database):
        raise ConfigError(f"The Redis URL may end with a database's number, and nothing else. {_SHAPE}")
    address = {"path": unquote(parts.path)} if local else {"host": parts.hostname or "localhost", "port": port or 6379}
    login = {"username": unquote(parts.username or "") or None, "password": unquote(parts.password or "") or None}
    return parts.scheme, {**address, **login, "db": int(database)}


def _tls_options(ca_file: str | os.PathLike[str] | None, insecure: bool) -> dict[str, Any]:
    path = os.fspath(ca_file) if ca_file else None
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise ConfigError(f"Cannot load the CA file {path!r}: {error}. Give a file of PEM certificates.") from None
    # redis-py trusts this file on top of the system's certificates.
    return {
        "ssl_ca_certs": path,
        "ssl_cert_reqs": "none" if insecure else "required",
        "ssl_check_hostname": not insecure,
    }
