"""Finds the saved step that belongs to a call, by its name, its arguments and its occurrence among equal calls."""

import contextlib
import functools
import itertools
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from actorq.model.envelope import Envelope
from actorq.model.errors import ActorqError
from actorq.model.keys import digest
from actorq.model.status import StepKind
from actorq.model.steps import SavedStep
from actorq.model.values.defaults import ComputedFields, Field, has_computed_fields, without_defaults
from actorq.model.values.encryption import decrypted, is_encrypted
from actorq.model.values.plain import is_plain
from actorq.sdk.schema import Schema

# A call that was not saved is looked for without this many sets of its computed fields.
MOST_GUESSES = 32


class Arguments(NamedTuple):
    """What is kept of a call's arguments. The fields mean what they do in `SavedStep`."""

    digest: str = ""
    full_digest: str = ""
    secrets: bytes = b""


class CallSite(msgspec.Struct, frozen=True, gc=False):
    """A call that the function makes now. The fields mean what they do in `SavedStep`."""

    kind: StepKind
    name: str
    digest: str
    full_digest: str
    secrets: bytes
    nth: int = 0
    branch: str = ""


def _describe(written: bytes, hints: bytes, schema: Schema | None, computed: ComputedFields) -> Arguments:
    """The order of keywords, dicts and sets makes no difference."""
    unwritten, secrets, given = b"", hints if hints and is_encrypted(hints) else b"", None
    full = msgspec.json.decode(written)
    if schema is not None and written.count(b"{") > 1:  # A record is an object inside that of the arguments.
        with contextlib.suppress(ActorqError):  # Then only an unchanged class gives an equal call.
            given = schema.read_arguments(written, hints)
    if schema is not None and not secrets:
        unwritten = schema.unwritten(written, hints) if hints else b""
        if (in_order := schema.with_sets_sorted(written, hints)) is not written:
            # That also has the parameters which the call left out, and a deploy may add one.
            full = {name: each for name, each in msgspec.json.decode(in_order).items() if name in full}
    if given is None or is_plain(list(given.values())):
        return Arguments(_digest(full, unwritten), "", secrets)
    return Arguments(_digest(without_defaults(given, full, computed), unwritten), _digest(full, unwritten), secrets)


@functools.lru_cache(maxsize=1024)
def _returns_computed_fields(schema: Schema) -> bool:
    return has_computed_fields(schema.returns)


def _digest(arguments: object, unwritten: bytes) -> str:
    return digest(msgspec.json.encode(arguments, order="sorted") + unwritten)


def _identities(call: CallSite | SavedStep) -> list[tuple[str, str, str, bytes]]:
    """Calls are equal if they share one. The full digest survives a changed default, and the other a new field."""
    secrets = decrypted(call.secrets) if call.secrets else b""
    digests = (call.full_digest, call.digest) if call.full_digest not in ("", call.digest) else (call.digest,)
    return [(call.kind, call.name, each, secrets) for each in digests]


class SavedSteps:
    """The steps that earlier runs saved. Each is given out once."""

    def __init__(self, job: Envelope, arguments: Mapping[str, Any]) -> None:
        # A call by name may leave out any field, so only a typed call shows which fields its classes had.
        self._unread_arguments = None if job.by_name else (arguments, job.args)
        # Fields with a computed default that a class has gained since the job began. They differ on every run.
        self._new_fields: set[Field] = set()
        self._unused: set[int] = set()
        # By identity: those of each branch, and under None those of all.
        self._equal: defaultdict[tuple[object, str | None], deque[SavedStep]] = defaultdict(deque)
        self._by_position: defaultdict[tuple[str, str, int], list[SavedStep]] = defaultdict(list)
        self._calls: defaultdict[tuple[str, str], int] = defaultdict(int)

    def add(self, step: SavedStep) -> None:
        self._unused.add(step.number)
        for identity, branch in itertools.product(_identities(step), (step.branch, None)):
            self._equal[identity, branch].append(step)
        if step.nth:
            self._by_position[step.kind, step.name, step.nth].append(step)

    def describe(self, kind: StepKind, name: str, written: bytes, hints: bytes, schema: Schema | None) -> Arguments:
        """What is kept of a call's arguments. New fields with a computed default make no difference."""
        arguments = _describe(written, hints, schema, computed := ComputedFields(self._new_fields))
        if not computed.written:
            return arguments
        if (unread := self._unread_arguments) is not None:
            self._note_read(*unread)
            self._unread_arguments = None
            return self.describe(kind, name, written, hints, schema)
        if self._unused and not self._has(kind, name, arguments):
            fields = sorted(computed.written - self._new_fields)
            guesses = (each for size in range(len(fields)) for each in itertools.combinations(fields, size + 1))
            for guess in itertools.islice(guesses, MOST_GUESSES):
                older = _describe(written, hints, schema, ComputedFields(self._new_fields.union(guess)))
                if self._has(kind, name, older):
                    self._new_fields.update(guess)
                    return older
        return arguments

    def read_result(self, step: SavedStep, schema: Schema) -> Any:
        result = schema.read_result(step.value, step.hints)
        if step.value and _returns_computed_fields(schema):
            self._note_read(result, step.value)
        return result

    def _note_read(self, value: object, written: bytes) -> None:
        """A value was read from stored JSON. The fields which that lacks are new."""
        without_defaults(value, msgspec.json.decode(written), computed := ComputedFields())
        self._new_fields |= computed.unwritten

    def _has(self, kind: StepKind, name: str, arguments: Arguments) -> bool:
        return any((identity, None) in self._equal for identity in _identities(CallSite(kind, name, *arguments)))

    def count_call(self, kind: StepKind, name: str) -> int:
        """Gives the `nth` of a call outside concurrent branches."""
        self._calls[kind, name] += 1
        return self._calls[kind, name]

    def take(self, call: CallSite) -> SavedStep | None:
        """A step or a child with equal arguments is the same in any branch. A wait or a `uuid()` is not."""
        if not self._unused:
            return None
        branches = (call.branch, None) if call.kind in ("step", "call") else (call.branch,)
        for branch, identity in itertools.product(branches, _identities(call)):
            candidates = self._equal.get((identity, branch))
            while candidates:
                if (step := candidates.popleft()).number in self._unused:
                    return self._use(step)
        # One sleep of another length in this place was edited or added. A second means that the length is random.
        if call.kind == "sleep" and len(rivals := self.in_place_of(call)) > 1:
            return self._use(rivals[-1])
        return None

    def in_place_of(self, call: CallSite) -> list[SavedStep]:
        """The unused steps that were saved as this nth call, with other arguments."""
        steps = self._by_position.get((call.kind, call.name, call.nth), ())
        return [step for step in steps if step.number in self._unused]

    def _use(self, step: SavedStep) -> SavedStep:
        self._unused.remove(step.number)
        return step
