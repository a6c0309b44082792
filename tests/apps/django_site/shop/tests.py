"""Run by Django's own test runner."""

from unittest.mock import patch

from django.db import transaction
from django.test import TestCase, TransactionTestCase
from mysite.jobs import app

from actorq import InvalidArguments, chain
from actorq.testing import Harness
from shop.models import Order
from shop.tasks import bill, ship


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


class OnCommit(TransactionTestCase):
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
