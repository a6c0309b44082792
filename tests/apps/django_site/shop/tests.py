"""Run by Django's own test runner."""

import time
from unittest.mock import patch

from django.core.management import call_command
from django.db import transaction
from django.test import TestCase, TransactionTestCase
from mysite.jobs import app

from actorq import ConfigError, EnqueueRefused, InvalidArguments, chain
from actorq.broker.port import TooLarge
from actorq.django.models import StagedJob
from actorq.django.table import Table
from actorq.testing import Harness
from shop.models import Order
from shop.tasks import bill, note, ship


def states():
    return [order.state for order in Order.objects.order_by("id")]


class InsideATransaction(TestCase):
    def setUp(self):
        self.harness = self.enterContext(Harness(app))

    def test_tasks_and_callbacks_of_both_kinds_share_the_tests_transaction(self):
        with self.captureOnCommitCallbacks(execute=True):
            ship.enqueue_on_commit(Order.objects.create().id)
            bill.enqueue_on_commit(Order.objects.create().id)
        self.harness.drain_sync()
        assert states() == ["shipped", "billed", "receipt"]

    def test_so_do_a_def_task_and_the_async_middleware_around_it(self):
        async def audit(job, call_next):
            await Order.objects.acreate(state="audit")
            return await call_next()

        with patch.object(app, "layers", []):
            app.middleware(audit)
            ship.enqueue_sync(Order.objects.create().id)
            self.harness.drain_sync()
        assert states() == ["shipped", "audit"]

    def test_a_job_whose_action_was_not_captured_stays_unsent(self):
        ship.enqueue_on_commit(1)
        with self.captureOnCommitCallbacks(execute=True):
            ship.enqueue_on_commit(2)
        assert [job.args for job in self.harness.enqueued_sync()] == [{"order_id": 2}]

    def test_without_the_app_or_its_table_the_error_says_what_to_add(self):
        class KeepsItOut:
            def allow_migrate(self, database, app_label, **_):
                return False

        with self.modify_settings(INSTALLED_APPS={"remove": "actorq.django"}):
            self.assertRaisesRegex(ConfigError, '"actorq.django" to INSTALLED_APPS', ship.enqueue_on_commit, 1)
        with self.settings(DATABASE_ROUTERS=[KeepsItOut()]):
            self.assertRaisesRegex(ConfigError, "allow_migrate", ship.enqueue_on_commit, 1)


class OnCommit(TransactionTestCase):
    databases = "__all__"

    def test_a_job_is_enqueued_at_the_commit_and_never_after_a_rollback(self):
        harness = self.enterContext(Harness(app))
        with transaction.atomic():
            ship.options(delay=5).enqueue_on_commit(1)
            with self.assertRaises(InvalidArguments), transaction.atomic():
                ship.enqueue_on_commit(2)
                ship.enqueue_on_commit("three")
            assert harness.enqueued_sync() == []
        ship.bind(4).enqueue_on_commit(using="default")
        jobs = [(job.args["order_id"], job.state) for job in harness.enqueued_sync()]
        assert jobs == [(1, "delayed"), (4, "ready")]

    def test_so_is_a_workflow(self):
        harness = self.enterContext(Harness(app))
        with transaction.atomic():
            chain(bill.bind(1), ship.bind(1)).enqueue_on_commit(id="kept")
            with self.assertRaises(KeyError), transaction.atomic():
                chain(bill.bind(2), ship.bind(2)).enqueue_on_commit()
                raise KeyError
            assert harness.enqueued_sync() == []
        assert [(job.task, job.batch) for job in harness.enqueued_sync()] == [("bill", "kept"), ("ship", "kept")]

    def test_each_database_commits_its_own_jobs(self):
        harness = self.enterContext(Harness(app))
        with self.assertRaises(KeyError), transaction.atomic():
            note.enqueue_on_commit("lost")
            with transaction.atomic("other"):
                note.bind("a").then(note).enqueue_on_commit(id="pair", using="other")
            raise KeyError
        harness.drain_sync()
        assert states() == ["a", "a"] and app.get_batch("pair").status_sync().complete
        assert not StagedJob.objects.exists() and not StagedJob.objects.using("other").exists()

    def test_jobs_in_a_row_leave_together_but_none_before_an_earlier_action(self):
        harness, counts = self.enterContext(Harness(app)), []
        with patch.object(app.transport(), "send_jobs", wraps=app.transport().send_jobs) as send, transaction.atomic():
            for number in range(500):
                ship.enqueue_on_commit(number)
            transaction.on_commit(lambda: counts.append(len(harness.enqueued_sync())))
            ship.enqueue_on_commit(500)
        assert [job.args["order_id"] for job in harness.enqueued_sync()] == list(range(501))
        assert (counts, send.call_count) == ([500], 3)

    def test_a_commit_first_publishes_the_older_rows_of_its_order_key(self):
        harness = self.enterContext(Harness(app))
        with patch.object(app.transport(), "send_jobs", side_effect=EnqueueRefused("away")):
            for key, text in [("a", "a1"), ("b", "b1"), ("a", "a2")]:
                note.options(order_by=key).enqueue_on_commit(text)
        note.options(order_by="a").enqueue_on_commit("a3")
        harness.drain_sync()
        assert (states(), StagedJob.objects.count()) == (["a1", "a2", "a3"], 1)

    def test_one_worker_at_a_time_takes_the_rows_that_are_left_over(self):
        self.enterContext(Harness(app))
        with patch.object(app.transport(), "send_jobs", side_effect=EnqueueRefused("away")):
            chain(ship.bind(1), ship.bind(2)).enqueue_on_commit()
        table, now = Table("default", app.settings.namespace), time.time()
        for later, count in [(0, 0), (3, 2), (4, 0), (9, 2), (-3600, 2)]:
            with patch("time.time", return_value=now + later):
                assert len(table.claim()) == count
        assert Table("default", "another").claim() == []

    def test_a_job_over_the_brokers_limit_is_set_aside(self):
        self.enterContext(Harness(app))
        refusal = EnqueueRefused("too large", ["big"])
        refusal.__cause__ = TooLarge(2000, 1000)
        with patch.object(app.transport(), "send_jobs", side_effect=refusal), transaction.atomic():
            note.options(id="big").enqueue_on_commit("x")
            note.enqueue_on_commit("y")
        row = StagedJob.objects.get()
        assert row.job_id == "big" and "max_message_size" in row.reason and row.retry_at > time.time()

    def test_the_migration_matches_the_model(self):
        call_command("makemigrations", "actorq", "--check", "--dry-run", verbosity=0)
