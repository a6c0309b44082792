import random

from actorq.broker.port import Delivery
from actorq.runtime import prefetch


def test_deliveries_come_out_whole_and_in_order_though_few_are_in_memory(monkeypatch):
    monkeypatch.setattr(prefetch, "MEMORY_BYTES", 1000)
    chance, waiting, taken = random.Random(1), prefetch.Prefetched(), []
    sent = [Delivery(chance.randbytes(chance.randrange(1, 600)), tag, tag % 2 == 0) for tag in range(300)]
    for delivery in sent:
        waiting.append(delivery)
        assert sum(len(each.body) for each, _ in waiting._deliveries) <= 1000
        if chance.random() < 0.2:
            taken += waiting.take(1500)
    assert taken + waiting.take(10**6) == sent
