"""Runs the project in tests/apps/django_site."""

import os
import subprocess
import sys

import psycopg
import pytest

from actorq import JobFailed
from devkit.postgres import PostgresNode
from tests.support.fleet import ROOT

SITE = ROOT / "tests/apps/django_site"
PATH = {"PYTHONPATH": f"{ROOT}{os.pathsep}{SITE}"}


@pytest.fixture(scope="module")
def postgres():
    """A server of its own, since one test restarts it."""
    with PostgresNode(config={"fsync": "off"}) as node:
        python("manage.py", "migrate", "--run-syncdb", env=os.environ | site(node))
        yield node


def site(postgres):
    return PATH | {"DJANGO_SETTINGS_MODULE": "mysite.settings", "SHOP_DATABASE_PORT": str(postgres.port)}


def python(*arguments, env):
    run = subprocess.run([sys.executable, *arguments], cwd=SITE, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stderr


def test_the_harness_works_in_djangos_own_test_cases(postgres):
    assert "Ran 4 tests" in python(
        "manage.py", "test", "shop", "--top-level-directory=.", env=os.environ | site(postgres)
    )


def test_forked_producers_and_worker_processes_share_no_connection(fleet, postgres):
    environment = site(postgres) | {"SHOP_BUSY_IMPORT": "1"}
    fleet.actors("dispatcher", "tags")
    fleet.worker("mysite.jobs:app", "--processes", 4, "--concurrency", 4, env=environment)
    python("produce.py", env=fleet.environment | environment)

    ids = fleet.client.list_tag("forked", ended_too=True)
    pairs = {tuple(fleet.client.job(job_id).result(60)) for job_id in ids}
    assert len(ids) == 200
    assert len({backend for _, backend in pairs}) == len(pairs) <= 4 * 4 * 2


def test_after_the_database_restarts_only_the_first_attempt_on_each_old_connection_fails(fleet, postgres):
    def succeeds(task):
        try:
            return bool(fleet.client.enqueue(task).result(60))
        except JobFailed:
            return False

    tasks = ["place", "place_async"]
    fleet.actors("dispatcher")
    fleet.worker("mysite.jobs:app", "--concurrency", 1, env=site(postgres))
    assert all(map(succeeds, tasks))
    postgres.stop()
    postgres.start()

    outcomes = [succeeds(task) for task in tasks * 5]

    assert outcomes[2:] == [True] * 8
    with psycopg.connect(postgres.url) as admin:
        others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
        assert admin.execute(others).fetchone()[0] <= 3


def test_a_worker_without_settings_says_what_to_set(fleet):
    run = fleet.cli("worker", "mysite.jobs:app", env=PATH | {"DJANGO_SETTINGS_MODULE": ""})
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "Set DJANGO_SETTINGS_MODULE" in run.stderr
