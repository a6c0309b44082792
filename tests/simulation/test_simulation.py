import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from actorq.actors.coordinator.concurrency import Concurrency
from actorq.actors.dispatcher import undo, unique
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.tags.membership import Members
from actorq.durable.saved import SavedSteps
from actorq.model.placement import Placement
from actorq.runtime.store import Store
from actorq.worker.core.followers import Followers
from actorq.worker.core.start_checks import StartChecks
from tests.simulation.history import History

CPU_SECONDS = 25
WALL_SECONDS = 120  # For a machine that is busy.


def _start_whatever_the_leader_did(followers, leader, verdict, next_report):
    if (follower := followers.by_leader.pop(leader, None)) is not None:
        followers.unconfirmed[follower] = next_report


def _undo_only_the_newest(ledger, log, saved, real=undo._start_undo):
    real(ledger, log, saved)
    log.next_undo = 0


FAULTS = {
    "limits hold": (Concurrency, "room", lambda self, now: 1),
    "one unique job at a time": (unique, "claim", lambda *_: True),
    "others are not cancelled": (StartChecks, "is_cancelled", lambda *_, **__: True),
    "lines keep their order": (Followers, "leader_left", _start_whatever_the_leader_did),
    "nobody waits behind a flood": (Placement, "virtual_time", lambda *_: 0),
    "never early": (Ledger, "schedule", lambda self, row, *_, **__: self.send_out(row)),
    "no saved step runs again": (
        SavedSteps,
        "add",
        lambda self, step, real=SavedSteps.add: step.number == 1 or real(self, step),
    ),
    "every undo runs": (undo, "_start_undo", _undo_only_the_newest),
    "counts equal rows": (Members, "_count", lambda self, tag, change, real=Members._count: real(self, tag, 1)),
}


def test_the_promises_hold_in_as_many_histories_as_there_is_time_for():
    enough, too_late = time.process_time() + CPU_SECONDS, time.monotonic() + WALL_SECONDS
    for seed in itertools.count():
        history = History(seed).play()
        assert not history.broken, history.report()
        if time.process_time() > enough or time.monotonic() > too_late:
            break


def test_a_seed_gives_the_same_history_in_another_process_and_on_sqlite():
    command = [sys.executable, "-m", "tests.simulation", "--seed", "21", "--histories", "1", "--verbose"]
    root, environment = Path(__file__).parents[2], os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, check=True).stdout

    history = History(21, Store).play()

    assert history.journal.runs and history.journal.faults
    assert printed.splitlines()[:-1] == history.lines


@pytest.mark.parametrize("promise", FAULTS)
def test_a_planted_fault_is_found_and_the_report_says_how_to_replay_it(promise, monkeypatch):
    monkeypatch.setattr(*FAULTS[promise])

    histories = (History(seed).play() for seed in range(200))
    found = next(each for each in histories if any(breach.startswith(promise) for breach in each.broken))

    assert f"python -m tests.simulation --seed {found.seed} --histories 1" in found.report()
