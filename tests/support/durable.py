"""What a harness's ledger holds of durable functions."""

from actorq.actors.dispatcher.step_tables import SIGNALS, STEP_LOGS, STEPS
from actorq.wire.addresses import DISPATCHER


def stored_steps(harness):
    store = harness.world._stores[DISPATCHER]
    with store.transaction():
        return [row for table in (STEP_LOGS, STEPS, SIGNALS) for row in store.rows(table).find()]
