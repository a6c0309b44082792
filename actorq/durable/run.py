"""One run of a durable function from the top: what it has loaded from the ledger, and what it saves there."""

import os
import threading
from collections import defaultdict, deque
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Any, NoReturn, cast

import msgspec

from actorq.client.running import running
from actorq.durable.errors import linked_errors, read_error, text_of, write_error
from actorq.durable.reply import Reply
from actorq.durable.saved import Arguments, CallSite, SavedSteps
from actorq.durable.suspension import EarlyEnd, Suspension, Wait, current_task
from actorq.model.keys import digest
from actorq.model.outcomes import Permanent
from actorq.model.status import StepKind
from actorq.model.steps import MAX_SAVED_BYTES, MAX_STEPS, SavedSignal, SavedStep
from actorq.model.tables import join_key
from actorq.model.values import Codecs, ValueType
from actorq.model.values.encryption import VARIABLE, missing_key
from actorq.sdk.app import App
from actorq.sdk.attempt_state import AttemptState
from actorq.wire.steps import SEED_BYTES, ArgumentsChanged, DropSignal, SaveStep, StepPage, TurnMessage

ERROR_CHARS = 300
NO_ARGUMENTS = Arguments()
SPLIT_UP = "Keep large data elsewhere and return its key, or have the job enqueue a successor that goes on."

# In a concurrent branch: its asyncio task or thread, and its name.
_branch: ContextVar[tuple[object, str]] = ContextVar("actorq_branch", default=(None, ""))
# Inside a step: what its `uuid()` values are made from, and how many it has had.
inside_step: ContextVar[tuple[CallSite, int, list[None]] | None] = ContextVar("actorq_inside_step", default=None)
_creating = threading.Lock()


def current_run() -> "Run | None":
    """None outside a job, and in its callbacks."""
    attempt = cast(AttemptState | None, running.get(None))
    if attempt is None or not attempt.may_save_steps:
        return None
    attempt.raise_pending()
    if attempt.steps is None:
        with _creating:
            attempt.steps = attempt.steps or Run(attempt)
    return cast(Run, attempt.steps)


def run_for_wait(name: str) -> "Run":
    if (run := current_run()) is None:
        raise RuntimeError(f"durable.{name}() works only inside a job. In a test, run the job on a harness.")
    if (inside := inside_step.get()) is not None:
        raise Permanent(f"Step {inside[0].name!r} calls durable.{name}(), but a step cannot wait. Move it to the task.")
    return run


@lru_cache(maxsize=256)
def _value_type(kind: object, codecs: Codecs) -> ValueType:
    return ValueType(kind, codecs, is_result=kind is Any)


def _missing_key(page: StepPage) -> str:
    """The id of a key that this process lacks, and that some of these secrets need."""
    written = [*(step.hints + step.secrets for step in page.steps), *(signal.hints for signal in page.signals)]
    return next(filter(None, map(missing_key, filter(None, written))), "")


class Run:
    """Saves reach the ledger in the order in which they are made, and ahead of the turn's verdict."""

    def __init__(self, attempt: AttemptState) -> None:
        self.attempt = attempt
        self.app = cast(App, attempt.host.app)
        self.now = attempt.host.now
        self.suspension = Suspension(attempt)
        self.lock = threading.RLock()
        self.seed = os.urandom(SEED_BYTES)
        # When the latest load was asked for, or 0.
        self.loaded_at = 0.0
        # By name, with the order of their arrival.
        self.signals: defaultdict[str, deque[tuple[int, SavedSignal]]] = defaultdict(deque)
        # The children that have not ended, by number.
        self.children: dict[int, SavedStep] = {}
        # The `uuid()` values since the last step began, with their numbers.
        self.fresh_uuids: list[tuple[int, str]] = []
        self.occurrences: defaultdict[tuple[str, str], int] = defaultdict(int)
        self.saved = SavedSteps(attempt.job, attempt.arguments or {})
        self._known_signals: set[str] = set()
        self._branches: defaultdict[str, int] = defaultdict(int)
        self._loading: list[Reply[bool]] = []
        self._missing_key = ""
        self._last_number = self._count = self._size = 0
        self._unsent: list[TurnMessage] = []
        # Not empty while a save of anything but a step's result awaits its confirm.
        self._unconfirmed: list[bool] = []
        # Errors are saved only once a later step or wait starts. Any may have to be forgotten when the attempt ends.
        self._unsaved_errors: list[tuple[CallSite | SavedStep, BaseException]] = []
        self._raised: list[tuple[SavedStep, BaseException]] = []

    def value_type(self, kind: object = Any) -> ValueType:
        """Reads, as `kind`, a value that was written with no annotation."""
        return _value_type(kind, self.app.codecs)

    # Loading

    async def start(self, *, blocking: bool) -> None:
        """Lease the job and load its steps, unless that has been done."""
        if not self.loaded_at:
            await self.load(blocking=blocking)

    async def load(self, *, blocking: bool) -> None:
        """After the first time, this only brings signals and the results of children."""
        is_loaded = await self._load(blocking)
        if self._missing_key:
            self.suspension.stop("unknown", Wait(f"no worker has its key, {self._missing_key}, in {VARIABLE}"))
        if not is_loaded:
            self.suspension.stop("returned", Wait("its worker could not get a lease for its steps"))
        self._check_limits()

    async def _load(self, blocking: bool) -> bool:
        reply: Reply[bool] = Reply(self.attempt, blocking=blocking)
        with self.lock:
            self._loading.append(reply)
            is_first = len(self._loading) == 1
            after = min(self.children, default=self._last_number + 1) - 1 if self.loaded_at else 0
        if is_first:
            self._ask_for_page(after, self.now())
        return await reply.wait()

    def _ask_for_page(self, after: int, asked_at: float) -> None:
        self.attempt.host.load_steps(self.attempt, after, self.seed, partial(self._take_page, asked_at))

    def _take_page(self, asked_at: float, page: StepPage | None) -> None:
        """In any thread."""
        if page is not None and page.last_number and self._last_number and not self.loaded_at:
            page = None  # The turn did not say that there are steps, and a `now()` or `uuid()` has been made anew.
        if page is not None and (key := _missing_key(page)):
            self._missing_key, page = key, None
        with self.lock:
            for step in page.steps if page else ():
                self._take_step(step)
            has_more = page is not None and page.more and self._size <= MAX_SAVED_BYTES
            if page is not None and not has_more:
                self._last_number, self.seed = max(self._last_number, page.last_number), page.seed
                self.loaded_at = asked_at
                for signal in page.signals:
                    if signal.id not in self._known_signals:
                        self._known_signals.add(signal.id)
                        self.signals[signal.name].append((len(self._known_signals), signal))
            replies, self._loading = ([], self._loading) if has_more else (self._loading, [])
        if page is not None and has_more:
            self._ask_for_page(page.steps[-1].number, asked_at)
        for reply in replies:
            reply.set(page is not None)

    def _take_step(self, step: SavedStep) -> None:
        if not self.loaded_at and step.state != "forgotten":
            self.saved.add(step)
            self._count, self._size = self._count + 1, self._size + step.size
            if step.kind == "call" and step.state == "waiting":
                self.children[step.number] = step
        elif step.state != "waiting" and (child := self.children.pop(step.number, None)):
            child.state, child.value, child.hints, child.error = step.state, step.value, step.hints, step.error
            self._size += step.size

    # Calls

    def find(self, kind: StepKind, name: str, arguments: Arguments = NO_ARGUMENTS) -> tuple[CallSite, SavedStep | None]:
        """What was saved of the call that the function makes now."""
        task = current_task()
        owner = task or threading.get_ident()
        with self.lock:
            if owner is self.attempt.task or owner == self.attempt.thread:
                call = CallSite(kind, name, *arguments, self.saved.count_call(kind, name))
            elif (known := _branch.get())[0] == owner:
                call = CallSite(kind, name, *arguments, branch=known[1])
            else:
                # Branches start in the same order on every run, but go on in any. So each is named by its first call.
                call, first = CallSite(kind, name, *arguments), join_key(kind, name, arguments.digest)
                self._branches[first] += 1
                _branch.set((owner, digest(join_key(first, self._branches[first]).encode(), 8)))
                self.suspension.has_branches = True
            if kind != "value" and self._unsaved_errors:
                self._save_errors()
            saved = self.saved.take(call)
            if saved is None and kind in ("step", "call") and self.saved.in_place_of(call):
                self._unsent.append(ArgumentsChanged(self.attempt.job.id, self.attempt.turn.number, "", name))
                self.bury(
                    f"call {call.nth} of {'step' if kind == 'step' else 'child task'} {name!r} has other arguments "
                    "than when it was saved. Take clocks and random ids from durable.now() and durable.uuid(). "
                    "If the change is meant, kick the job, and the call is made with the new arguments"
                )
        if saved is None:
            self._check_limits(room=1)
        return call, saved

    def new_step(self, call: CallSite) -> SavedStep:
        """Number a call. The caller holds `lock` until it has passed the step to `save`."""
        self._last_number, self._count = self._last_number + 1, self._count + 1
        step = SavedStep(self._last_number, call.kind, call.name, call.digest, "done", self.now())
        step.nth, step.branch, step.secrets, step.full_digest = call.nth, call.branch, call.secrets, call.full_digest
        return step

    def save(self, step: SavedStep, child: bytes = b"") -> None:
        """It goes out with the next `flush`."""
        attempt = self.attempt
        self._size += step.size
        self._unsent.append(SaveStep(attempt.job.id, attempt.turn.number, "", msgspec.structs.replace(step), child))
        if step.is_progress and attempt.turn.attempt > 1:
            attempt.turn = msgspec.structs.replace(attempt.turn, attempt=1)

    def drop(self, signal: SavedSignal, reason: str) -> None:
        self._unsent.append(DropSignal(self.attempt.job.id, self.attempt.turn.number, "", signal.id, reason))

    async def flush(self, *, blocking: bool) -> None:
        """Return once the broker has all that has been saved."""
        reply: Reply[str] = Reply(self.attempt, blocking=blocking)
        self._send(reply)
        if too_large := await reply.wait():
            self.bury(f"a step cannot be saved. {too_large.rstrip('.')}")

    async def flush_before_step(self, *, blocking: bool) -> None:
        """A step may act on a `uuid()`, a signal or an error, so no crash may change those once it has begun."""
        if self._unsent or self._unconfirmed:
            await self.flush(blocking=blocking)

    def _send(self, reply: Reply[str] | None) -> None:
        def confirmed(too_large: str) -> None:
            pending.clear()
            if reply is not None:
                reply.set(too_large)

        with self.lock:
            messages, self._unsent = self._unsent, []
            pending = [True]
            for each in messages:
                if type(each) is not SaveStep or not each.step.is_result:
                    self._unconfirmed = pending
            self.attempt.host.save_steps(self.attempt, messages, confirmed)

    # Errors

    def fail(self, call: CallSite | SavedStep, error: BaseException) -> None:
        """The function gets this error from a new step, or from a wait that has timed out."""
        self._unsaved_errors.append((call, error))

    def raise_saved(self, step: SavedStep) -> NoReturn:
        error = read_error(step.value, self.value_type())
        self.note_raised([step], error)
        raise error

    def note_raised(self, steps: list[SavedStep], error: BaseException) -> None:
        self._raised += [(step, error) for step in steps]

    def _save_errors(self) -> None:
        errors, self._unsaved_errors = self._unsaved_errors, []
        for call, error in errors:
            step = call if isinstance(call, SavedStep) else self.new_step(call)
            step.state, step.value = "failed", write_error(error, self.value_type())
            step.error = f"{type(error).__name__}: {text_of(error)}".removesuffix(": ")[:ERROR_CHARS]
            self.save(step)
            self.note_raised([step], error)

    def _forget_causes_of(self, error: BaseException) -> None:
        causes = linked_errors(error)
        for step, raised in (*self._raised, *self._unsaved_errors):
            if id(raised) in causes and isinstance(step, SavedStep):
                step.state, step.value, step.hints, step.error = "forgotten", b"", b"", ""
                self.save(step)

    # Endings

    def bury(self, reason: str) -> NoReturn:
        self.suspension.stop("buried", Wait(reason))

    def _check_limits(self, room: int = 0) -> None:
        if self._count + room > MAX_STEPS:
            self.bury(f"it has saved {MAX_STEPS:,} steps, which is the limit. Do more in each step. {SPLIT_UP[:-1]}")
        if self._size > MAX_SAVED_BYTES:
            self.bury(f"its saved steps take more than {MAX_SAVED_BYTES:,} bytes, which is the limit. {SPLIT_UP[:-1]}")

    async def finish(self, error: BaseException | None, *, blocking: bool) -> EarlyEnd | None:
        """The function has returned, or raised `error`. Gives the ending that replaces that, if any."""
        await self.suspension.close(blocking=blocking)
        end = self.suspension.end
        with self.lock:
            if end is not None and end.outcome == "suspended":
                self._save_errors()
            elif end is None and error is not None:
                self._forget_causes_of(error)
            self._raised, self._unsaved_errors = [], []
        runs_again = end is None and (error is not None or self.attempt.release is not None)
        if self._unsent and (self.loaded_at or (runs_again and await self._load(blocking))):
            self._send(None)
        return end
