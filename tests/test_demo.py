import os
import re
import subprocess
import sys

import psutil

from actorq.broker.port import NoSuchQueue
from actorq.broker.rabbit import RabbitBroker
from devkit.ports import LOOPBACK, free_port
from devkit.waiting import run_blocking
from tests.support.fleet import ROOT

STORY = [
    "mailed user 7 the receipt for order 1",
    "the bank did not answer",
    "paid $42.00 as order-2",
    "the card has expired",
    "the second is a duplicate: True",
    "reminded user 7 of their cart",
    "shipped a boxed teapot for order 1",
    "refunded $99.00",
    "paid $18.00 as order-14",
    "published Teapots with 2,000 of 2,000 thumbnails",
    "2 jobs cancelled",
    "Pigeon Post, to Ada",
    "$51.00, with free shipping",
    "'pieces': 3",
    "asked the carrier",
]


def run_demo(url, folder):
    environment = os.environ | {"ACTORQ_URL": url, "TMPDIR": str(folder)}
    command = [sys.executable, "-m", "devkit.demo"]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=150)


async def exists(url, queue):
    connection = await RabbitBroker(url).connect()
    try:
        await connection.publish(queue, b"")
    except NoSuchQueue:
        return False
    finally:
        await connection.close()
    return True


def test_the_demo_tells_the_shops_story_and_leaves_nothing_behind(rabbit_url, tmp_path):
    demo = run_demo(rabbit_url, tmp_path)

    assert (demo.returncode, demo.stderr) == (0, "")
    for shown in STORY:
        assert shown in demo.stdout
    pids = list(map(int, re.findall(r"\(process (\d+)\)", demo.stdout)))
    assert len(pids) >= 3
    assert not any(map(psutil.pid_exists, pids))
    assert list(tmp_path.iterdir()) == []
    [namespace] = re.findall(r"namespace (\S+)", demo.stdout)
    for queue in ("work.orders", "work.mail", "mailbox.dispatcher"):
        assert not run_blocking(exists(rabbit_url, f"{namespace}.{queue}"))


def test_the_demo_says_in_one_line_that_it_cannot_reach_the_broker(tmp_path):
    port = free_port()
    demo = run_demo(f"amqp://guest:hunter2@{LOOPBACK}:{port}/", tmp_path)
    [line] = demo.stderr.splitlines()
    assert (demo.returncode, str(port) in line, "hunter2" in line) == (1, True, False)
