"""A PostgreSQL whose processes are suspended: its connections stay open, and nothing answers."""

import pytest

from devkit.pgbouncer import PgBouncer
from devkit.postgres import PostgresNode
from devkit.waiting import wait_until
from tests.telemetry.probing import Probe


@pytest.fixture
def node():
    with PostgresNode(config={"fsync": "off"}) as node:
        yield node


def test_under_a_frozen_database_actors_and_relays_say_so_are_not_ready_and_can_be_stopped(fleet, node):
    assert fleet.cli("outbox", "create", "--database", node.url).returncode == 0
    commands = [("actor", "tags", "--store", node.url), ("outbox", "relay", "--database", node.url)] * 2
    probes = [Probe() for _ in commands]
    processes = [
        fleet.start(*command, "--http", probe.address) for command, probe in zip(commands, probes, strict=True)
    ]

    def all_answer(status, probes):
        return wait_until(lambda: all(probe.get("/readyz")[0] == status for probe in probes), timeout=30)

    assert all_answer(200, probes)
    with PgBouncer(node.url) as pooler, node.frozen():
        starting = fleet.start("actor", "batches", "--store", f"{pooler.url}?connect_timeout=100")
        assert all_answer(503, probes)
        for process in [*processes, starting]:
            fleet.await_log(process, "has not answered for 5 s")
        for process in [*processes[:2], starting]:
            process.popen.terminate()
            assert process.popen.wait(20) == 0
    assert all_answer(200, probes[2:])
