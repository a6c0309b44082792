import pytest

from actorq import Concurrency
from actorq.model.placement import Placement
from actorq.wire.addresses import low_queue, ranked_queue
from actorq.wire.messages import Lease, Verdict
from actorq.worker.core import effects
from actorq.worker.core.job import Parcel
from actorq.worker.core.machine import NO_PERMIT_YET
from tests.worker.core.driver import Worker, local

LINE = {"placement": Placement(order_key="k"), "unique": True}


@pytest.fixture
def worker():
    worker = Worker(concurrency=20)
    for address in (ranked_queue("default"), low_queue("default"), ranked_queue("for others")):
        worker.machine.queue_in_use(address)
    worker.poll()
    return worker


def deliver(worker, kind, *jobs):
    parcel = Parcel(object(), f"default#{kind}", worker.now)
    jobs = [local(job_id, specs=worker.specs, **turn) for job_id, turn in jobs]
    worker.machine.delivered(parcel, jobs, [], 1, redelivered=False)


def find_broker_empty(worker):
    worker.poll()
    for check in worker.pop(effects.CheckBacklog):
        worker.machine.backlog_checked(check, worker.now, worker.wall, empty=True)


def started(worker):
    return [start.job.id for start in iter(worker.take, None)]


def test_urgent_jobs_go_first_fair_ones_take_turns_with_plain_ones_and_low_ones_go_last(worker):
    assert set(worker.windows) == {"default", "default#ranked", "default#low"}
    worker.deliver("p1", "p2", "p3")
    deliver(worker, "low", ("low", {"placement": Placement(priority=-1)}))
    priorities = {"f1": 0, "f2": 0, "high": 1, "top": 2}
    deliver(worker, "ranked", *((name, {"placement": Placement(priority=each)}) for name, each in priorities.items()))

    assert started(worker) == ["top", "high", "f1", "p1", "f2", "p2"]
    find_broker_empty(worker)
    assert started(worker) == ["p3"]
    find_broker_empty(worker)
    assert started(worker) == ["low"]


def start_line(worker):
    deliver(worker, "ranked", ("a", LINE), ("b", LINE | {"after": "a"}), ("c", LINE | {"after": "b"}))
    worker.poll()
    worker.answer_leases()
    return worker.take()


def test_a_follower_starts_only_once_the_verdict_before_it_is_confirmed(worker):
    head = start_line(worker)
    worker.confirms = False
    worker.finish(head)
    assert started(worker) == []
    worker.confirms = True
    worker.poll()
    assert started(worker) == ["b"]


@pytest.mark.parametrize(("outcome", "result"), [("retry", b""), ("buried", b""), ("done", b"0" * 5000)], ids=range(3))
def test_followers_are_handed_back_unless_the_job_before_them_is_sure_to_have_ended(worker, outcome, result):
    worker.finish(start_line(worker), outcome, result)
    worker.wait(0.2)
    assert [(each.id, each.outcome) for each in worker.find(Verdict)][1:] == [("b", "returned"), ("c", "returned")]
    assert worker.machine.is_idle


def test_a_follower_that_arrives_without_the_job_before_it_is_handed_back(worker):
    deliver(worker, "ranked", ("b", LINE | {"after": "a"}))
    worker.wait(0.2)
    assert [(each.id, each.outcome) for each in worker.find(Verdict)] == [("b", "returned")]


def test_the_dispatcher_hears_once_that_a_fair_job_waits_for_a_silent_coordinator():
    worker = Worker(gates=[Concurrency("one", limit=1)])
    worker.deliver("gated", placement=Placement(fair_key="a"))
    worker.answer_leases()
    assert worker.take() is None
    worker.wait(3)
    assert [(each.id, each.note) for each in worker.find(Lease) if each.note] == [("gated", NO_PERMIT_YET)]
