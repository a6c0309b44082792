"""Runs the projects in tests/apps/django_site and tests/apps/django_tasks_site."""

import contextlib
import os
import sqlite3
import subprocess
import sys

import psycopg
import pytest

from actorq import JobFailed
from devkit.postgres import PostgresNode
from devkit.programs import python_environment
from devkit.relay import Relay
from devkit.waiting import wait_until
from tests.support.fleet import ROOT

SITE = ROOT / "tests/apps/django_site"
TASKS_SITE = ROOT / "tests/apps/django_tasks_site"
PATH = {"PYTHONPATH": f"{ROOT}{os.pathsep}{SITE}"}


@pytest.fixture(scope="module")
def postgres():
    """A server of its own, since one test restarts it."""
    with PostgresNode(config={"fsync": "off"}) as node:
        python("manage.py", "migrate", "--run-syncdb", env=os.environ | site(node))
        yield node


def site(postgres):
    return PATH | {"DJANGO_SETTINGS_MODULE": "mysite.settings", "SHOP_DATABASE_PORT": str(postgres.port)}


def python(*arguments, env, program=sys.executable, cwd=SITE):
    run = subprocess.run([program, *arguments], cwd=cwd, env=env, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stdout + run.stderr
    return run


@pytest.fixture(scope="module")
def django_6():
    return python_environment("3.13", ["worker", "django"], "django>=6.1")


def start_worker(fleet, program, folder, environment):
    """With `manage.py actorq`, from another folder."""
    command = [str(program), str(folder / "manage.py"), "actorq", "worker", "--concurrency", "2"]
    worker = fleet.workspace.spawn("worker", command, env=fleet.environment | environment | {"PYTHONPATH": str(ROOT)})
    fleet.await_log(worker, "The worker is running")


@pytest.mark.parametrize("database", ["postgresql", "sqlite"])
def test_the_harness_works_in_djangos_own_test_cases(postgres, database):
    environment = os.environ | (site(postgres) if database == "postgresql" else PATH)
    assert "Ran 12 tests" in python("manage.py", "test", "shop", "--top-level-directory=.", env=environment).stderr


def test_a_worker_sends_what_was_committed_while_the_broker_was_silent_and_runs_it_once(fleet, postgres):
    other = fleet.folder / "other.db"
    environment = site(postgres) | {"SHOP_OTHER_DATABASE": str(other)}
    python("manage.py", "migrate", "--database=other", env=os.environ | environment)
    fleet.actors("dispatcher", "batches")
    with contextlib.closing(Relay(fleet.url)) as relay:
        relay.swallows = True
        python("commit_and_die.py", env=fleet.environment | environment | {"ACTORQ_URL": relay.url})

    with psycopg.connect(postgres.url, autocommit=True) as admin, contextlib.closing(sqlite3.connect(other)) as second:
        columns = "namespace, job_id, message, seal, order_key, staged_at, leased_until, reason, retry_at"
        copied = admin.execute(f"INSERT INTO actorq_staged_job ({columns}) SELECT {columns} FROM actorq_staged_job")
        assert copied.rowcount == 30
        start_worker(fleet, sys.executable, SITE, environment)

        left = "SELECT count(*) FROM actorq_staged_job"
        assert wait_until(lambda: admin.execute(left).fetchone() == second.execute(left).fetchone() == (0,), timeout=60)
        assert fleet.client.get_batch("pair").wait(60).done == 2
        fleet.await_counts(done=32, ready=0, running=0)
        notes = admin.execute("SELECT state, count(*) FROM shop_order WHERE state LIKE 'left%' GROUP BY state")
        assert dict(notes.fetchall()) == {"left": 30, "left in other": 2}


def test_django_tasks_work_on_the_harness(django_6):
    arguments = ["manage.py", "test", "news", "--top-level-directory=."]
    run = python(*arguments, env=os.environ | {"PYTHONPATH": str(ROOT)}, program=django_6, cwd=TASKS_SITE)
    assert "Ran 13 tests" in run.stderr


def test_django_tasks_run_in_a_real_worker(fleet, django_6):
    environment = {"DJANGO_SETTINGS_MODULE": "mysite.settings", "NEWS_DATABASE": str(fleet.folder / "news.db")}
    where = {"env": fleet.environment | environment, "program": django_6, "cwd": TASKS_SITE}
    fleet.queues.add("slow")
    python("manage.py", "migrate", **where)
    fleet.actors("dispatcher", "tags")
    start_worker(fleet, django_6, TASKS_SITE, environment)

    ends = python("produce.py", **where).stdout.splitlines()

    assert ends == ["1 4", "1 6", "1 here", "1 found", "1 ZeroDivisionError", "3 JSONDecodeError"]
    buried = python("manage.py", "actorq", "jobs", "--state", "buried", "--settings=mysite.settings", **where)
    assert "news.tasks.flaky" in buried.stdout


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


def test_a_projects_logging_setting_does_not_silence_the_worker():
    program = """
import logging
from django.conf import settings
from actorq.django import App

log = logging.getLogger("actorq.worker")
settings.configure(LOGGING={"version": 1})
App().prepare()
log.error("Buried a job.")
"""
    assert "Buried a job." in python("-c", program, env=os.environ | PATH).stderr
