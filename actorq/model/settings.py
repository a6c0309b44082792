"""Where the broker and the store are. Read from arguments, then the environment, then the files that it names."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from actorq.model.errors import ConfigError
from actorq.model.names import check_namespace

DEFAULT_URL = "amqp://guest:guest@localhost/"
# Long enough for a broker to restart.
DEFAULT_LEASE = 60.0


class Settings(Struct, frozen=True):
    url: str
    namespace: str

    @classmethod
    def load(cls, url: str | None = None, namespace: str | None = None) -> "Settings":
        user, password = _login("ACTORQ")
        urls = url or read_setting("ACTORQ_URL") or ("amqp://localhost/" if user or password else DEFAULT_URL)
        return cls(
            " ".join(_with_login(each, user, password) for each in urls.split()),
            check_namespace(namespace or os.environ.get("ACTORQ_NAMESPACE", "").strip() or "actorq"),
        )

    def __repr__(self) -> str:
        return f"Settings(namespace={self.namespace!r})"  # The URL holds a password.


class Retention(Struct, frozen=True):
    """How long ended jobs stay in the ledger, and how many of them."""

    seconds: float = 24 * 3600.0
    jobs: int = 2_000_000


def store_location(given: str | None = None) -> str:
    """A folder or a PostgreSQL URL. Empty if none is set."""
    location = (given or "").strip() or read_setting("ACTORQ_STORE")
    return _with_login(location, *_login("ACTORQ_STORE"))


def read_setting(name: str) -> str:
    return os.environ.get(name, "").strip() or _from_file(f"{name}_FILE").strip()


def _login(prefix: str) -> tuple[str, str]:
    """Read the user and the password from their files. Only the user is stripped, as a password may have spaces."""
    return _line(f"{prefix}_USER_FILE").strip(), _line(f"{prefix}_PASSWORD_FILE")


def _line(variable: str) -> str:
    if "\n" in (text := _from_file(variable)):
        raise ConfigError(f"The file that {variable} names has several lines. Keep only the value in it.")
    return text


def _from_file(variable: str) -> str:
    """The text of the file that `variable` names, without the blank lines or byte order mark that an editor adds."""
    if not (path := os.environ.get(variable, "").strip()):
        return ""
    if "://" in path:
        raise ConfigError(f"{variable} must name a file, but holds a URL. Use {variable.removesuffix('_FILE')}.")
    try:
        text = re.sub(r"\A\s*\n|\n\s*\Z", "", Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}, which {variable} names: {error.strerror}.") from None
    except UnicodeError:
        raise ConfigError(f"Cannot read {path}, which {variable} names. Save it as UTF-8.") from None
    if not text.strip():
        raise ConfigError(f"{path}, which {variable} names, is empty.")
    return text


def _with_login(url: str, user: str, password: str) -> str:
    """Add the user and the password to a URL, each only if the URL lacks it."""
    parts = re.fullmatch(r"(\w+://)(?:([^:@/]*)(?::([^@/]*))?@)?([^@]*)", url)
    if not parts or not (user or password):
        return url
    scheme, own_user, own_password, rest = parts.groups()
    user, password = own_user or quote(user, safe=""), own_password or quote(password, safe="")
    return f"{scheme}{user}{password and f':{password}'}@{rest}"
