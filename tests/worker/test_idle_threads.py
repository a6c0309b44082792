import threading

from actorq import App
from actorq.worker.core.job import Parcel
from actorq.worker.run import slots
from actorq.worker.run.runner import Runner
from actorq.worker.shared_status import SharedStatus, shared_size
from devkit.waiting import wait_until
from tests.worker.core.driver import Worker, local


def test_the_threads_of_a_burst_end_once_they_are_idle_and_one_stays_for_the_next_job(monkeypatch, tmp_path):
    monkeypatch.setattr(slots, "IDLE_THREAD_TIMEOUT", 0.01)
    app, worker, together, threads = App(), Worker(concurrency=8), threading.Barrier(8), []

    @app.task(name="work")
    def work():
        threads.append(threading.current_thread())
        if len(threads) <= together.parties:
            together.wait(30)

    with (tmp_path / "status").open("w+b") as file:
        file.truncate(shared_size(8))
        status = SharedStatus(file.fileno(), 8)
    clock, runner = slots.Clock(lambda: worker.now), Runner(app, "worker", float)
    pool = slots.Slots(worker.machine, runner, None, status, state=None, loop=None, clock=clock, request_poll=tuple)

    def run(ids):
        jobs = [local(each, specs=runner.specs) for each in ids]
        with pool.lock:
            worker.machine.delivered(Parcel(ids, "default", worker.now), jobs, [], 1, redelivered=False)
            worker.poll()
            pool.wake()

    run("abcdefgh")
    assert wait_until(lambda: len(threads) == 8 and sum(each.is_alive() for each in threads) == 1, timeout=30)
    run("i")
    assert wait_until(lambda: len(threads) == 9, timeout=30)
