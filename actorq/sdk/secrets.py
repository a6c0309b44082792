"""Where a task's arguments have secrets, and the check that no template names one."""

import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from actorq.model.errors import ConfigError
from actorq.model.keys import NEEDS_EXPLICIT_KEY, Keys
from actorq.model.secret import is_secret
from actorq.model.templates import Template
from actorq.model.values.classes import field_types, unaliased
from actorq.model.values.records import record_of
from actorq.model.values.secrets import leads_to_secret, names_secret

Path = tuple[str | None, ...]

# Types that refer to each other give very many paths. Workers find the secrets at the rest.
MOST_PATHS = 100
LONGEST_PATH = 8


def check_templates(keys: Keys, gate_names: Iterable[Template], types: Mapping[str, Any]) -> None:
    """Refuse a template that names an annotated secret. `Keys.refuse_secrets` checks each call for any others."""
    if keys.unique and keys.unique.key is None and any(map(names_secret, types.values())):
        raise ConfigError(f"{keys.task} takes a secret, so {NEEDS_EXPLICIT_KEY}")
    for each in (*keys.templates(), *gate_names):
        for name, *path in each.paths:
            if leads_to_secret(types.get(name, Any), path):
                raise ConfigError(each.secret_refusal([name, *path]))


def secret_paths(types: Mapping[str, Any]) -> tuple[Path, ...]:
    """The places in a call's JSON that can only hold a secret or null. None stands for every item or value."""
    paths = (path for name, kind in types.items() for path in _paths(kind, (name,)))
    return tuple(itertools.islice(paths, MOST_PATHS))


def _paths(annotation: Any, path: Path, inside: tuple[type, ...] = ()) -> Iterator[Path]:
    annotation = unaliased(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    cls = origin or annotation
    if cls in inside or len(path) > LONGEST_PATH or not names_secret(annotation):
        return
    if origin in (Union, UnionType, Annotated):
        members = [each for each in (arguments[:1] if origin is Annotated else arguments) if each is not NoneType]
        if len(members) == 1:  # Only a worker can tell which of several a value is.
            yield from _paths(members[0], path, inside)
    elif not inspect.isclass(cls):
        return
    elif is_secret(cls):
        yield path
    elif fields := field_types(cls):
        keys = record.keys if (record := record_of(cls)) else {}
        for name, kind in fields.items():
            is_root = getattr(cls, "__pydantic_root_model__", False)
            yield from _paths(kind, path if is_root else (*path, keys.get(name, name)), (*inside, cls))
    elif issubclass(cls, Mapping) and len(arguments) == 2:
        yield from _paths(arguments[1], (*path, None), inside)
    elif issubclass(cls, Iterable) and arguments[1:] == ((...,) if cls is tuple else ()) and arguments:
        yield from _paths(arguments[0], (*path, None), inside)
