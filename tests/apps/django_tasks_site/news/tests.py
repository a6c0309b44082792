"""Run by Django's own test runner, on the harness."""

import copy
import json
import pickle
import sys
from datetime import datetime, timedelta

from django.db import transaction
from django.tasks import TaskResultStatus, default_task_backend, signals, task
from django.tasks.exceptions import InvalidTask, InvalidTaskBackend, TaskResultDoesNotExist, TaskResultMismatch
from django.test import TestCase, override_settings

from actorq import InvalidArguments, JobFailed
from actorq.django import Backend
from actorq.django.project import app
from actorq.testing import Harness
from news.tasks import decorated, digest, double, echo, flaky, returns_a_set


def undecorated(page):
    pass


class Tasks(TestCase):
    def setUp(self):
        self.harness = self.enterContext(Harness(app))

    def finish(self, result):
        self.harness.drain_sync(raise_errors=False)
        result.refresh()
        return result

    def record_signals(self):
        seen = []

        def receive(signal, sender, task_result, **_):
            assert sender is Backend
            seen.append((signal, copy.copy(task_result), sys.exc_info()[0]))

        for signal in (signals.task_enqueued, signals.task_started, signals.task_finished):
            signal.connect(receive, weak=False)
            self.addCleanup(signal.disconnect, receive)
        return seen

    def test_arguments_arrive_as_json_and_as_they_were_given(self):
        for args, kwargs in [((1,), {}), ((1,), {"second": (3, b"x")}), ((1, 2, 3, 4), {"flag": True, "extra": None})]:
            result = echo.enqueue(*args, **kwargs)
            assert (result.status, result.attempts, result.errors) == (TaskResultStatus.READY, 0, [])
            self.harness.drain_sync()
            found = echo.get_result(result.id)
            assert (found.args, found.kwargs) == (result.args, result.kwargs)
            assert found.return_value == json.loads(json.dumps(echo.call(*result.args, **result.kwargs)))
            assert found.enqueued_at == result.enqueued_at <= found.started_at <= found.finished_at
            assert (found.attempts, found.last_attempted_at) == (1, found.started_at)
        assert self.finish(decorated.enqueue(5)).return_value == ["session", 5]

    def test_bad_arguments_are_refused_at_the_enqueue(self):
        self.assertRaises(TypeError, echo.enqueue, object())
        self.assertRaisesRegex(InvalidArguments, "missing a required", double.enqueue)
        assert self.harness.enqueued_sync() == []

    async def test_the_async_methods_and_tasks_work(self):
        result = await double.aenqueue(4)
        await self.harness.drain()
        await result.arefresh()
        assert result.return_value == (await double.aget_result(result.id)).return_value == 8

    def test_using_sets_the_time_the_queue_and_the_priority(self):
        changed = double.using(run_after=self.harness.now + timedelta(hours=1), queue_name="slow", priority=7)
        result = self.finish(changed.enqueue(1))
        assert (result.status, double.get_result(result.id).task) == (TaskResultStatus.READY, changed)
        self.harness.advance_sync(3600)
        assert self.finish(result).return_value == 2
        assert pickle.loads(pickle.dumps(result)).task == changed

    def test_higher_priorities_start_first(self):
        seen = self.record_signals()
        for priority in (-5, 0, 50):
            double.using(priority=priority).enqueue(priority)
        self.harness.drain_sync()
        assert [result.args for signal, result, _ in seen if signal is signals.task_started] == [[50], [0], [-5]]

    @override_settings(USE_TZ=False, TIME_ZONE="Asia/Tokyo")
    def test_without_time_zones_times_are_naive_and_local(self):
        now = datetime.now()  # noqa: DTZ005
        result = self.finish(double.using(run_after=now + timedelta(minutes=10)).enqueue(1))
        assert not result.is_finished and abs(result.enqueued_at - now) < timedelta(minutes=5)
        self.harness.advance_sync(900)
        assert self.finish(result).is_finished

    def test_the_context_and_the_result_know_of_earlier_attempts(self):
        result = self.finish(flaky.enqueue(2))
        paths = ["builtins.KeyError", "json.decoder.JSONDecodeError"]
        assert result.return_value == [result.id, "RUNNING", result.worker_ids, paths]
        assert (result.attempts, [error.exception_class_path for error in result.errors]) == (3, paths)

    def test_a_failed_job_has_each_attempts_error_and_sends_its_signals(self):
        seen = self.record_signals()
        result = self.finish(flaky.enqueue(3))
        classes = [KeyError, json.JSONDecodeError, json.JSONDecodeError]
        assert (result.status, result.attempts) == (TaskResultStatus.FAILED, 3)
        assert "in flaky" in result.errors[-1].traceback
        for each in (result, seen[-1][1]):
            assert [error.exception_class for error in each.errors] == classes
        assert [(signal, each.status, each.attempts, error) for signal, each, error in seen] == [
            (signals.task_enqueued, "READY", 0, None),
            *[(signals.task_started, "RUNNING", attempt, None) for attempt in (1, 2, 3)],
            (signals.task_finished, "FAILED", 3, json.JSONDecodeError),
        ]

    def test_a_result_that_is_not_json_fails_the_job_at_once(self):
        result = self.finish(returns_a_set.enqueue())
        assert (result.attempts, [error.exception_class for error in result.errors]) == (1, [TypeError])

    def test_actorqs_options_apply_and_a_cancelled_job_has_failed(self):
        seen, result = self.record_signals(), digest.enqueue(7)
        assert digest.enqueue(user_id=7).id == result.id
        app.cancel_tag_sync("user:7")
        assert [error.exception_class for error in self.finish(result).errors] == [JobFailed]
        assert (result.status, result.attempts, seen[-1][0]) == ("FAILED", 0, signals.task_finished)

    def test_an_id_must_be_of_a_job_of_this_task(self):
        for wrong in ("unknown", "", "x" * 1000):
            self.assertRaises(TaskResultDoesNotExist, default_task_backend.get_result, wrong)
        self.assertRaises(TaskResultMismatch, echo.get_result, double.enqueue(1).id)

    def test_with_enqueue_on_commit_a_job_shares_the_transactions_fate(self):
        seen = self.record_signals()
        with self.captureOnCommitCallbacks(execute=True):
            kept = double.using(backend="committed").enqueue(1)
            with self.assertRaises(KeyError), transaction.atomic():
                double.using(backend="committed").enqueue(2)
                raise KeyError
            assert seen == self.harness.enqueued_sync() == []
        assert [job.id for job in self.harness.enqueued_sync()] == [result.id for _, result, _ in seen] == [kept.id]
        assert (self.finish(kept).return_value, double.get_result(kept.id).backend) == (2, "committed")

    def test_bad_options_are_refused_where_they_are_given(self):
        for params, fix in [
            ({"OPTIONS": {"timout": 3}}, "Did you mean 'timeout'"),
            ({"OPTIONS": {"retry": 3}}, r"retry=Retry\(attempts=3\)"),
            ({"QUEUES": "mail"}, "must be a list"),
            ({"QUEUES": ["a b"]}, "cannot name a queue"),
            ({"QUEUE": []}, "Did you mean 'QUEUES'"),
        ]:
            self.assertRaisesRegex(InvalidTaskBackend, fix, Backend, "default", params)
        self.assertRaisesRegex(InvalidTask, "Did you mean 'queue_name'", task(queue="slow"), undecorated)
        self.assertRaisesRegex(InvalidTask, "Did you mean 'page'", task(tags=["{pag}"]), undecorated)
