"""The check that no template names one."""

from collections.abc import Iterable, Mapping
from typing import Any

from actorq.model.errors import ConfigError
from actorq.model.keys import NEEDS_EXPLICIT_KEY, Keys
from actorq.model.templates import Template
from actorq.model.values.secrets import leads_to_secret, names_secret


def check_templates(keys: Keys, gate_names: Iterable[Template], types: Mapping[str, Any]) -> None:
    """Refuse a template that names an annotated secret. `Keys.refuse_secrets` checks each call for any others."""
    if keys.unique and keys.unique.key is None and any(map(names_secret, types.values())):
        raise ConfigError(f"{keys.task} takes a secret, so {NEEDS_EXPLICIT_KEY}")
    for each in (*keys.templates(), *gate_names):
        for name, *path in each.paths:
            if leads_to_secret(types.get(name, Any), path):
                raise ConfigError(each.secret_refusal([name, *path]))
