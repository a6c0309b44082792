"""The tags, the unique key and the placement that a task gives its jobs."""

import hashlib
from collections.abc import Iterable
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from actorq.model.errors import ConfigError, InvalidArguments, check_choice
from actorq.model.names import MAX_NAME_BYTES, check_name
from actorq.model.placement import UNPLACED, Placement
from actorq.model.templates import Template, canonical, template
from actorq.model.times import Duration, seconds

MAX_TAGS = 100
NEEDS_EXPLICIT_KEY = "its Unique needs a key that leaves the secret out, as in Unique('{user_id}')."

StoredMode = Literal["merge", "drop", "replace"]
OnDuplicate = Literal[StoredMode, "follow"]

_decode_numbers = msgspec.json.Decoder(
    float_hook=lambda text: int(text[:-2]) if text.endswith(".0") else float(text)
).decode


class UniqueKey(Struct, frozen=True, array_like=True):
    """A stored `Unique`. In a task, `key` is a template, or None for all its arguments. In a job it is a digest."""

    key: str | None
    window: float
    on_duplicate: StoredMode
    # "follow" is stored as "merge" plus this flag, since version 0.1 cannot read a new mode.
    follow: bool = False


class Unique:
    """One job at a time for each key of a task. The key is held until the job ends, and for at least `window`."""

    def __init__(self, key: str | None = None, *, window: Duration = 0, on_duplicate: OnDuplicate = "merge") -> None:
        if not isinstance(key, str | None):
            raise ConfigError(f"A unique key is one template, as in Unique('{{shop}}:{{order_id}}'), not {key!r}.")
        check_choice("on_duplicate mode", on_duplicate, get_args(OnDuplicate))
        mode: StoredMode = "merge" if on_duplicate == "follow" else on_duplicate
        self.rule = UniqueKey(key, seconds("window", window), mode, on_duplicate == "follow")


class Keys(Struct, frozen=True, array_like=True):
    """A task's templates for tags and keys. `defaults` is the JSON of its default arguments, which calls omit."""

    tags: tuple[str, ...]
    unique: UniqueKey | None
    defaults: bytes
    # The task's own name, so that a job sent under an alias gets the same key.
    task: str = ""
    placement: Placement | None = None

    def arguments(self, args: bytes) -> dict[str, Any]:
        given: dict[str, Any] = msgspec.json.decode(args)
        return given if self.defaults == b"{}" else msgspec.json.decode(self.defaults) | given

    def templates(self) -> list[Template]:
        placement = self.placement or UNPLACED
        texts = (*self.tags, self.unique and self.unique.key, placement.order_key, placement.fair_key)
        return [template(text) for text in texts if isinstance(text, str) and text]

    def refuse_secrets(self, args: bytes, missing: str = "", more: Iterable[Template] = ()) -> None:
        """For a call that has secrets: refuse it if a key would be made from one."""
        if self.unique and self.unique.key is None:
            raise InvalidArguments(f"This call of {self.task} has a secret, so {NEEDS_EXPLICIT_KEY}")
        for each in (*self.templates(), *more):
            if missing not in each.parameters:
                each.refuse_secrets(self.arguments(args))

    def resolve(self, args: bytes, missing: str = "") -> tuple[list[str], UniqueKey | None]:
        """A job's tags and unique key. While an argument is `missing`, gives only the tags that do not use it."""
        arguments = self.arguments(args)
        try:
            tags = [
                check_name("tag", each.render(arguments))
                for each in map(template, self.tags)
                if missing not in each.parameters
            ]
        except ConfigError:
            rule = f"1 to {MAX_NAME_BYTES} bytes of printable text"
            tag = f"a tag of {self.task} {list(self.tags)}"
            raise InvalidArguments(f"With these arguments, {tag} is not {rule}.") from None
        if self.unique is None or missing:
            return tags, None
        # The template's fields are kept apart, so that "a:b" and "c" differ from "a" and "b:c".
        text = self.unique.key
        arguments = self._with_whole_numbers(arguments, args)
        fields = canonical(arguments if text is None else template(text).fill(arguments))
        key = digest(f"{self.task} {fields}".encode())  # A key outlasts a purge, so it must not reveal arguments.
        return tags, msgspec.structs.replace(self.unique, key=key)

    def place(self, args: bytes, given: Placement | None) -> Placement | None:
        """A job's placement: what its call has `given`, and for the rest its task's."""
        if (own := self.placement) is None:
            return given
        given = given or UNPLACED
        arguments = self._with_whole_numbers(self.arguments(args), args) if own.order_key or own.fair_key else {}
        return Placement(
            given.order_key or _render_key(own.order_key, arguments),
            given.fair_key or _render_key(own.fair_key, arguments),
            given.weight or own.weight,
            own.priority if given.priority is None else given.priority,
            own.on_failure,
        )

    def _with_whole_numbers(self, arguments: dict[str, Any], args: bytes) -> dict[str, Any]:
        """The arguments with 1.0 as 1, since a task cannot tell which of them it was given for a float."""
        return _decode_numbers(canonical(arguments)) if b".0" in args or b".0" in self.defaults else arguments


def _render_key(text: str, arguments: dict[str, Any]) -> str:
    """Fill in an order or fairness key. An argument that is the empty string still gives a key."""
    return text and (shorten(template(text).render(arguments)) or '""')


def shorten(key: str) -> str:
    """Make any text into a short, printable key. Long or unprintable text gets a digest, to stay distinct."""
    if key.isprintable() and len(key) <= MAX_NAME_BYTES:
        return key
    return f"{''.join(filter(str.isprintable, key[:100]))}#{digest(key.encode())}"


def digest(data: bytes, size: int = 16) -> str:
    return hashlib.blake2b(data, digest_size=size).hexdigest()


def check_tags(tags: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(check_name("tag", tag) for tag in tags))
    if len(distinct) > MAX_TAGS:
        raise ConfigError(f"A job can have {MAX_TAGS} tags, not {len(distinct):,}.")
    return distinct
