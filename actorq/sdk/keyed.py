"""Checks a task's tags, unique key, placement and gates when it is defined."""

from collections.abc import Iterable
from inspect import Parameter
from typing import Any

import msgspec

from actorq.model.errors import ConfigError
from actorq.model.gates import Gate
from actorq.model.keys import Keys, Unique, check_tags
from actorq.model.options import check_list
from actorq.model.placement import (
    UNPLACED,
    WEIGHT_NEEDS_KEY,
    OrderBy,
    Placement,
    check_key_template,
    check_priority,
    check_weight,
)
from actorq.model.templates import template
from actorq.sdk.signature import Signature

MAX_GATES = 20


def check_gates(task: str, given: Iterable[Gate]) -> list[Gate]:
    gates = check_list("gates", given)
    for gate in gates:
        if not isinstance(gate, Gate):
            raise ConfigError(f"The gates of {task} must be RateLimit, Concurrency or Breaker, not {gate!r}.")
    if len({gate.rule.key for gate in gates}) < len(gates) or len(gates) > MAX_GATES:
        raise ConfigError(f"{task} can have {MAX_GATES} gates, and those of one kind need different names.")
    return gates


def check_agreement(known: dict[str, tuple[str, Gate]], task: str, gates: list[Gate]) -> None:
    """Refuse a gate that has other settings elsewhere. `known` has each gate so far, with the task that defined it."""
    for gate in gates:
        rule = gate.rule
        other_task, other = known.setdefault(f"{rule.kind} {template(rule.name).shape}", (task, gate))
        if msgspec.structs.replace(other.rule, name=rule.name) != rule:
            raise ConfigError(
                f"{task} and {other_task} give the {rule.kind} {rule.name!r} different settings. "
                "Define it once and use it in both, or give one another name."
            )


def check_placement(
    order_by: str | OrderBy | None, fair_by: str | None, weight: int | None, priority: int | None
) -> Placement | None:
    if weight is not None and check_weight(weight) and fair_by is None:
        raise ConfigError(WEIGHT_NEEDS_KEY)
    order = order_by if isinstance(order_by, OrderBy | None) else OrderBy(order_by)
    placement = Placement(
        order.key if order else "",
        "" if fair_by is None else check_key_template("fair_by", fair_by),
        weight,
        None if priority is None else check_priority(priority),
        order.on_failure if order else "wait",
    )
    return None if placement == UNPLACED else placement


def check_call_weight(given: Placement, own: Placement | None) -> None:
    """Refuse a call's weight if neither its placement, `given`, nor its task's `own` has a fairness key."""
    if given.has_unused_weight and not (own and own.fair_key):
        raise ConfigError(WEIGHT_NEEDS_KEY)


def describe_keys(
    task: str,
    signature: Signature,
    tags: Iterable[str],
    unique: Unique | None,
    gates: list[Gate],
    placement: Placement | None,
) -> tuple[Keys, dict[str, Any]]:
    """The task's keys, still without their `defaults`, and the default arguments that their templates use."""
    if not isinstance(unique, Unique | None):
        raise ConfigError(f"unique must be a Unique, as in unique=Unique('{{order_id}}'), not {unique!r}.")
    tags, parameters = check_tags(check_list("tags", tags)), signature.parameters
    rule = unique.rule if unique else None
    texts = [*tags, *(gate.rule.name for gate in gates), *([rule.key] if rule and rule.key is not None else [])]
    texts += filter(None, (placement.order_key, placement.fair_key) if placement else ())
    used = set(parameters) if rule and rule.key is None else set()
    for each in map(template, texts):
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            each.check(task, parameters)
        used |= each.parameters
    defaults = {name: signature.default(name) for name in parameters if name in used}
    keys = Keys(tags, rule, b"{}", task, placement)
    return keys, {name: each for name, each in defaults.items() if each is not Parameter.empty}
