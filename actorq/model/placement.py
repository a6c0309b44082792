"""What decides when a job's turn comes: its order key, its fairness key and weight, and its priority."""

from typing import Literal, get_args

from msgspec import Struct

from actorq.model.errors import ConfigError, check_choice, check_count

MAX_PRIORITY = 100
MAX_WEIGHT = 1000
# The virtual time that a job of weight 1 takes.
VIRTUAL_STEP = 1 << 16
WEIGHT_NEEDS_KEY = "weight is the share of a fairness key, so it needs fair_by too. To go first, use priority."

OnFailure = Literal["wait", "continue"]


class Placement(Struct, frozen=True, array_like=True, gc=False):
    """The order key, fairness key, weight and priority of a task or a job.

    In a task the keys are templates, and in a job they are text. An empty key, or None, is not set.
    """

    order_key: str = ""
    fair_key: str = ""
    weight: int | None = None
    priority: int | None = None
    on_failure: OnFailure = "wait"

    @property
    def is_plain(self) -> bool:
        """Whether a job with this placement may simply wait in its work queue."""
        return not (self.order_key or self.fair_key or self.priority)

    @property
    def is_low(self) -> bool:
        """Whether the job yields to plain ones."""
        return self.priority is not None and self.priority < 0

    @property
    def has_unused_weight(self) -> bool:
        return bool(self.weight and not self.fair_key)

    def virtual_time(self, clock: int, tenant_last: int) -> int:
        """When a new job's turn comes, given that of the job that went last and that of its tenant's newest."""
        return max(clock, tenant_last) + VIRTUAL_STEP // (self.weight or 1)


UNPLACED = Placement()


class OrderBy:
    """Jobs whose `key` gives the same text run one at a time, in the order of their enqueue.

    With `on_failure="wait"` a buried job holds up the rest until it is kicked or deleted. With "continue" they go on.
    """

    def __init__(self, key: str, *, on_failure: OnFailure = "wait") -> None:
        check_choice("on_failure mode", on_failure, get_args(OnFailure))
        self.key = check_key_template("order_by", key)
        self.on_failure = on_failure


def check_key_template(option: str, key: str) -> str:
    if not isinstance(key, str) or not key:
        raise ConfigError(f"{option} is one template, as in {option}='customer:{{customer_id}}', not {key!r}.")
    return key


def check_priority(priority: int) -> int:
    if isinstance(priority, bool) or not isinstance(priority, int) or abs(priority) > MAX_PRIORITY:
        raise ConfigError(
            f"priority must be a whole number from -{MAX_PRIORITY} to {MAX_PRIORITY}, not {priority!r}. "
            "Higher goes first, and the default is 0."
        )
    return priority


def check_weight(weight: int) -> int:
    return check_count("weight", weight, MAX_WEIGHT, "To slow one key down, give the others more.")
