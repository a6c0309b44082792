"""Finds the saved step that belongs to a call, by its name, its arguments and its occurrence among equal calls."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

import msgspec

from actorq.model.keys import digest
from actorq.model.status import StepKind
from actorq.model.steps import SavedStep
from actorq.model.values.encryption import decrypted, is_encrypted
from actorq.sdk.schema import Schema


class CallSite(NamedTuple):
    """A call that the function makes now. The fields mean what they do in `SavedStep`."""

    kind: StepKind
    name: str
    digest: str
    secrets: bytes
    nth: int = 0
    branch: str = ""


def describe_arguments(written: bytes, hints: bytes, schema: Schema | None) -> tuple[str, bytes]:
    """A call's `digest` and `secrets`. The order of keywords, dicts and sets makes no difference."""
    unwritten, secrets = b"", hints if is_encrypted(hints) else b""
    if schema is not None and not secrets:
        unwritten = schema.unwritten(written, hints) if hints else b""
        written = schema.with_sets_sorted(written, hints)
    return digest(msgspec.json.encode(msgspec.json.decode(written), order="sorted") + unwritten), secrets


def _identity(call: CallSite | SavedStep) -> tuple[str, str, str, bytes]:
    return call.kind, call.name, call.digest, decrypted(call.secrets) if call.secrets else b""


class SavedSteps:
    """The steps that earlier runs saved. Each is given out once."""

    def __init__(self) -> None:
        self._unused: set[int] = set()
        # By identity: those of each branch, and under None those of all.
        self._equal: defaultdict[tuple[object, str | None], deque[SavedStep]] = defaultdict(deque)
        self._by_position: defaultdict[tuple[str, str, int], list[SavedStep]] = defaultdict(list)
        self._calls: Counter[tuple[str, str]] = Counter()

    def add(self, step: SavedStep) -> None:
        self._unused.add(step.number)
        identity = _identity(step)
        for branch in (step.branch, None):
            self._equal[identity, branch].append(step)
        if step.nth:
            self._by_position[step.kind, step.name, step.nth].append(step)

    def count_call(self, kind: StepKind, name: str) -> int:
        """Gives the `nth` of a call outside concurrent branches."""
        self._calls[kind, name] += 1
        return self._calls[kind, name]

    def take(self, call: CallSite) -> SavedStep | None:
        """A step or a child with equal arguments is the same in any branch. A wait or a `uuid()` is not."""
        if not self._unused:
            return None
        for branch in (call.branch, None) if call.kind in ("step", "call") else (call.branch,):
            candidates = self._equal.get((_identity(call), branch))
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
