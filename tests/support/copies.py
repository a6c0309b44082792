"""Makes the in-memory broker deliver duplicates."""


def store_copies(broker, copies):
    """`copies(queue)` says how many times a message is stored. On a rung it is copied only once it comes out."""
    store = broker.store

    def store_again(name, body, repeat=False):
        is_rung = name in broker.queues and broker.queues[name].spec.ttl
        for _ in range(1 if is_rung else copies(name)):
            store(name, body, repeat)

    broker.store = store_again
