from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from actorq.link.topology import Topology
from actorq.model.status import QueueStats
from actorq.runtime.monitor import queue_readings
from actorq.telemetry.metrics import BACKLOG
from actorq.telemetry.prometheus import render
from actorq.telemetry.readings import OTHER, Cap
from actorq.telemetry.tally import Tally
from actorq.wire.messages import Verdict


@given(st.lists(st.lists(st.integers(0, 5000), max_size=5), min_size=1, max_size=4).filter(any))
def test_the_tallies_of_several_processes_add_up_to_one_histogram(processes):
    pool, task = Tally(), 'a "quoted" \\ täsk'
    for durations in processes:
        tally = Tally()
        for seconds in durations:
            tally.add(Verdict("id", 1, 1, task, "default", "worker", "done", 1.0, 1.0 + seconds), task)
        pool.merge(tally)
    families = text_string_to_metric_families(render(list(pool.readings(Topology("shop")))).decode())
    samples = [sample for family in families for sample in family.samples]
    every = [seconds for durations in processes for seconds in durations]
    assert {sample.labels["actorq_task"] for sample in samples} == {task}
    for sample in samples:
        within = sum(seconds <= float(sample.labels.get("le", "inf")) for seconds in every)
        assert sample.value == (sum(every) if sample.name.endswith("_sum") else within)


def test_queues_past_the_cap_share_one_label_and_lose_no_job():
    queues = {name: QueueStats(ready=2, running=1, delayed=7) for name in "abcde"}
    readings = queue_readings(queues, Cap(2))
    backlogs = {each.labels["actorq.queue"]: each.value for each in readings if each.metric == BACKLOG}
    assert backlogs == {"a": 3, "b": 3, OTHER: 9}
