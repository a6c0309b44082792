"""The table of limits in docs/reference/api.md: what is at a limit works, and what is past it is refused cheaply."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import aio_pika
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq import SyncClient
from actorq.model.values import MAX_DEPTH, check_depth
from tests.apps.extremes import MIB, NAME, QUEUE, TAGS, app, holding, mirror, nested, step
from tests.support.fleet import Fleet
from tests.support.queues import on_channel

# One GiB of memory, and seconds of CPU time.
CAPPED = ["sh", "-c", 'ulimit -d 1048576; ulimit -t 20; exec "$@"', "sh", sys.executable, "-m"]


def test_input_past_each_limit_is_refused_with_little_memory_and_time(fleet):
    run = subprocess.run([*CAPPED, "tests.support.excess"], env=fleet.environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    ("line", "hint"), [(holding(MIB + 1, 1), "over the limit"), (holding(1000, 201), "200 levels"), (None, "over the")]
)
def test_the_command_line_refuses_a_line_past_a_limit_even_if_it_never_ends(fleet, tmp_path, line, hint):
    (tmp_path / "line").write_bytes(msgspec.json.encode(line))
    with (tmp_path / "line" if line else Path("/dev/zero")).open("rb") as source:
        command = [*CAPPED, "actorq", "enqueue", "t", "-"]
        run = subprocess.run(command, env=fleet.environment, stdin=source, capture_output=True, text=True)
    assert (run.returncode, hint in run.stderr) == (2, True), run.stderr


texts = st.text('[]{}"\\n', max_size=5)


@given(st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8))
def test_nesting_is_counted_exactly_whatever_the_strings_hold(value):
    def depth(each):
        items = each.values() if isinstance(each, dict) else each
        return 0 if isinstance(each, str) else 1 + max(map(depth, items), default=0)

    deepest = nested(MAX_DEPTH - depth(value), value)
    check_depth(json.dumps(deepest).encode())
    with pytest.raises(ValueError, match="200 levels"):
        check_depth(json.dumps([deepest]).encode())


class TestAtTheLimits:
    @pytest.fixture(scope="class")
    @classmethod
    def fleet(cls, rabbit_url):
        with contextlib.closing(Fleet(rabbit_url)) as fleet:
            fleet.use(app)
            fleet.start("actor", "all")
            fleet.worker("tests.apps.extremes:app")
            step.enqueue_sync().result_sync(60)
            yield fleet

    @pytest.mark.parametrize("way", ["task", "name", "json", "command"])
    def test_a_job_at_every_limit_at_once_is_retried_and_gives_its_result(self, fleet, way):
        args = holding(MIB if way == "command" else 4 * MIB, 200)
        options = {"id": way.ljust(200, "."), "tags": TAGS, "queue": QUEUE, "meta": holding(65_536, 200)}

        async def publish(channel):
            exchange = await channel.get_exchange(fleet.topology.json_exchange)
            await exchange.publish(aio_pika.Message(msgspec.json.encode({"task": NAME, "args": args, **options})), "")

        if way == "task":
            mirror.options(**options).enqueue_sync(**args)
        elif way == "name":
            with SyncClient(fleet.url, namespace=fleet.namespace, max_bytes=4 * MIB, timeout=60) as client:
                client.enqueue(NAME, args, **options)
        elif way == "json":
            on_channel(fleet, publish)
        else:
            flags = ["--id", options["id"], "--queue", QUEUE, *(f"--tag={tag}" for tag in TAGS)]
            assert fleet.cli("enqueue", NAME, *flags, stdin=f"{msgspec.json.encode(args).decode()}\n").returncode == 0

        job = fleet.client.job(options["id"])
        result, status = job.result(90), job.status()
        assert [result == args, status.args == args, sorted(status.tags) == TAGS, status.attempt] == [True] * 3 + [2]
        assert way == "command" or status.meta == options["meta"]
