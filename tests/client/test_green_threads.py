"""Producers under gevent and eventlet, in real servers with Django."""

import contextlib
import json
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.ports import LOOPBACK, free_port
from devkit.waiting import wait_until
from tests.support.fleet import Fleet

SITE = "tests.apps.green_site"
GUNICORN = f"from gunicorn.app.wsgiapp import run; sys.argv[1:] += ['-k', 'gevent', '{SITE}']; run()"
GEVENT_FIRST = "import gevent.monkey; gevent.monkey.patch_all()"
# gunicorn has no worker for eventlet, so it runs its own server.
EVENTLET = f"""
import eventlet; eventlet.monkey_patch()
import eventlet.wsgi, {SITE} as site
host, port = sys.argv[2].split(":")
eventlet.wsgi.server(eventlet.listen((host, int(port))), site.application, log_output=False)
"""
SERVERS = {
    "gevent": GUNICORN,
    "gevent without uvloop": f"sys.modules['uvloop'] = None; {GUNICORN}",
    "gevent, patched after the import": f"import tests.apps.errands; {GUNICORN}",
    "gevent, forked after an enqueue": f"{GEVENT_FIRST}; sys.argv.append('--preload'); {GUNICORN}",
    "eventlet": EVENTLET,
}


@pytest.fixture(scope="module")
def fleet(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.actors("dispatcher", "tags")
        fleet.worker("tests.apps.errands:app")
        yield fleet


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@pytest.mark.parametrize("server", SERVERS)
def test_greenlets_enqueue_and_query_while_another_waits_for_a_result(fleet, server):
    port = free_port()
    command = [sys.executable, "-c", f"import sys\n{SERVERS[server]}", "--bind", f"{LOOPBACK}:{port}"]
    environment = fleet.environment | {"ENQUEUE_AT_IMPORT": "1" if "forked" in server else ""}
    process = fleet.workspace.spawn(f"server-{port}", command, env=environment)
    process.wait_until(lambda: listens(port), "listen")

    def get(path):
        with urllib.request.urlopen(f"http://{LOOPBACK}:{port}/{path}", timeout=60) as response:
            return json.load(response)

    def finished(job_id):
        return wait_until(lambda: [job.state for job in fleet.client.summaries([job_id])] == ["done"], timeout=60)

    held = fleet.client.enqueue("echo", {"value": "held"}, delay=3600)
    with ThreadPoolExecutor(5) as threads:
        waiting = threads.submit(get, f"result/{held.id}")
        ids = [job_id for page in threads.map(get, ["enqueue/5"] * 4) for job_id in page["ids"]]
        assert finished(f"waiting for {held.id}"), process.log.read_text()
        ids += get("enqueue/60")["ids"]  # Enough for a direct socket.
        assert not waiting.done()
        fleet.client.delay(held.id, by=0)
        assert waiting.result() == {"result": "held", "query": 1}

    assert len(set(ids)) == 80 and all(map(finished, ids))
    fleet.workspace.stop(process)
    assert "Traceback" not in process.log.read_text(), process.log.read_text()


CTRL_C = """
import asyncio, signal, time
from actorq.client.portal import process_portal
from actorq.client.sync import run_blocking

signal.signal(signal.SIGINT, signal.default_int_handler)
portal = process_portal()
try:
    portal.loop.call_soon_threadsafe(signal.raise_signal, signal.SIGINT)
    time.sleep(30)
except KeyboardInterrupt:
    print(run_blocking(portal.call(asyncio.sleep(0, "still works"))))
"""


@pytest.mark.parametrize(
    "patch", [GEVENT_FIRST, "import eventlet; eventlet.monkey_patch()"], ids=["gevent", "eventlet"]
)
def test_ctrl_c_during_the_clients_io_reaches_the_main_greenlet_and_the_client_still_works(patch):
    ended = subprocess.run([sys.executable, "-c", f"{patch}\n{CTRL_C}"], capture_output=True, text=True, timeout=120)
    assert (ended.stdout, ended.returncode) == ("still works\n", 0), ended.stderr
