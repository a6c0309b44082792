"""Two projects, each with its own SQLite store, in one namespace."""

import re

from actorq.model.names import check_namespace
from actorq.wire.addresses import ACTORS
from devkit.waiting import wait_until


def test_of_two_sets_that_start_at_once_one_gets_every_actor_and_the_other_is_refused(fleet):
    sets = {store: fleet.start("actor", "all", "--store", store) for store in ("one", "two")}
    assert wait_until(lambda: not all(each.running for each in sets.values()), timeout=60)
    loser, winner = sorted(sets, key=lambda store: sets[store].running)

    refusal = sets[loser].log.read_text()
    assert (sets[loser].popen.returncode, refusal.count("is in use"), "The tags" in refusal) == (1, 1, False)
    for actor in ACTORS:
        fleet.await_log(sets[winner], f"The {actor.name} actor is running")
    fleet.kill(sets[winner])
    fleet.actors(env={"ACTORQ_STORE": winner})


def test_a_second_project_is_refused_in_one_line_before_its_worker_starts(fleet):
    first = fleet.actors()

    refusal = fleet.cli("run", "tests.apps.arithmetic:app", "--store", "second")

    [line] = refusal.stderr.splitlines()
    assert (refusal.returncode, "is in use" in line, "adopt" in line) == (1, True, False)
    assert check_namespace(re.search(r"ACTORQ_NAMESPACE=(\S+)\.$", line)[1]) != fleet.namespace
    assert (first.running, fleet.client.stats(), fleet.client.workers()) == (True, {}, [])
