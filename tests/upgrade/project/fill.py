"""Leaves a job in every state. Each job's id is its label, and the argument gives the states to wait for, by id."""

import json
import sys
from datetime import UTC, datetime

import shop
from sqlalchemy import create_engine

from actorq import SyncClient, chain

ORDER = shop.Order(number=7, total="19.90", placed_at=datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC))


def call(task, label, *arguments, **options):
    return task.options(id=label, **options).bind(label, *arguments)


def main(client):
    client.pause("paused")
    call(shop.keep, "done", ORDER).enqueue_sync().result_sync(60)
    holder = call(shop.hold_gate, "running").enqueue_sync()
    while holder.status_sync().state != "running":
        pass
    for each in (
        call(shop.hold_gate, "at a gate"),
        call(shop.paused, "in a paused queue"),
        call(shop.reprice, "ready", ORDER),
        call(shop.plain, "delayed", delay=3600),
        call(shop.unique, "unique", delay=3600),
        call(shop.tagged, "cancelled before", 1001, delay=3600),
        call(shop.tagged, "cancelled after", 1002, delay=3600),
        call(shop.buried, "buried"),
        call(shop.retried, "retried"),
        call(shop.released, "released"),
        shop.echo_late.bind("piped").then(shop.shout),
        chain(shop.plain.bind("first link"), shop.echo_late.bind("second link"), shop.plain.bind("third link")),
    ):
        each.enqueue_sync()
    members = [shop.plain.bind("early member"), shop.echo_late.bind("late member")]
    shop.app.batch_sync(members, on_complete=shop.plain.bind("batch complete"), id="batch")
    client.cancel_tag("shop:1001", wait=True)
    client.put("by-hand", {"order": 7}, id="put")
    engine = create_engine("sqlite:///shop.db")
    shop.metadata.create_all(engine)
    with engine.begin() as transaction:
        shop.outbox.stage_sync(transaction, call(shop.keep, "staged", ORDER))


if __name__ == "__main__":
    with SyncClient() as client:
        main(client)
        for job_id, state in json.loads(sys.argv[1]).items():
            while client.job(job_id).status().state != state:
                pass
