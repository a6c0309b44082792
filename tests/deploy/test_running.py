"""The commands, environments and probes of the manifests and the Compose file, run as local processes."""

import contextlib
import dataclasses
import http.server
import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from actorq import JobFailed
from devkit.ports import LOOPBACK, free_port
from devkit.waiting import wait_until
from services.shop import mail, orders, photos
from services.shop.app import app as shop
from services.shop.app import scripts
from tests.apps import limited
from tests.deploy import images
from tests.deploy.machine import Machine, get
from tests.deploy.rendered import compose_workloads, kubernetes_workloads, named

pytestmark = pytest.mark.timeout(480)

APP = "tests.deploy.app:app"
LOGIN = {"dashboard-user": "admin", "dashboard-password": "s3cret"}
SECRETS = {"actorq": {"broker-url": "amqp://", "store-url": "postgresql://", **LOGIN}, "app": {}}


@pytest.fixture
def viewer():
    """Stands for the trace viewer. Gives its URL, and the paths that were posted to."""
    paths = set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            paths.add(self.path)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{LOOPBACK}:{server.server_port}", paths
        server.shutdown()


def assert_the_shop_works(fleet):
    fleet.use(shop)
    reminder = mail.send_receipt.options(delay=600).enqueue_sync(23, 1)  # Not a customer, who might leave first.
    order = orders.fulfil.enqueue_sync(orders.Order(1, 7, "teapot", 4200, "valid"))
    album = shop.batch_sync([photos.make_thumbnail.bind("1.jpg")], on_complete=photos.publish_album.bind("Pots"))
    label, quote = scripts["label.sh"].enqueue_sync(name="Ada"), scripts["quote.js"].enqueue_sync(prices=[900])

    assert order.result_sync(90) == "shipped a boxed teapot for order 1"
    assert album.callback.result_sync(90) == "published Pots with 1 of 1 thumbnails"
    assert "Pigeon Post, to Ada" in label.result_sync(90)
    assert "$9.00" in quote.result_sync(90)

    cancel = fleet.cli("cancel", "tag", "user:23", "--json")
    assert json.loads(cancel.stdout)["cancelled"] == 1
    with pytest.raises(JobFailed) as failure:
        reminder.result_sync(60)
    assert failure.value.status.state == "cancelled"


def assert_its_customers_are_served(machine):
    """An order of theirs goes through the shop's database, which the workers share."""
    assert wait_until(lambda: len(shop.jobs_sync(task="fulfil", state="done")) > 1, timeout=90, interval=0.2)
    job = scripts["best_customers.sql"].enqueue_sync(cents=1)
    job.result_sync(90)
    assert all(replica.process.running for replica in machine.replicas.values())


def test_the_compose_file_runs_the_shop_on_what_the_dockerfiles_install(fleet, viewer):
    url, posted = viewer
    image = images.build(fleet.workspace, "services/Dockerfile", "services/shop/Dockerfile")
    machine = Machine(fleet, traces=url, image=image)
    machine.start_all(compose_workloads())

    assert_the_shop_works(fleet)
    assert_its_customers_are_served(machine)
    status, page = get(f"http://{LOOPBACK}:{machine.replicas['dashboard'].port}/queues", "admin:s3cret")
    assert (status, "payments" in page) == (200, True)
    assert wait_until(lambda: posted, timeout=60) and posted == {"/v1/traces"}


def test_the_trial_overlay_runs_the_shop(fleet, postgres_url):
    machine = Machine(fleet, database=postgres_url)
    machine.start_all(kubernetes_workloads("trial"))

    assert_the_shop_works(fleet)
    assert_its_customers_are_served(machine)


def test_a_pod_without_its_broker_or_database_is_alive_and_not_ready(fleet):
    workloads = {each.name: each for each in kubernetes_workloads("production", SECRETS)}
    machine = Machine(fleet, database=f"postgresql://postgres@{LOOPBACK}:{free_port()}/away")
    away = f"amqp://{LOOPBACK}:{free_port()}/"
    waiting = [machine.start(workloads[name], ACTORQ_URL=away) for name in ("worker", "dashboard")]

    for replica in (*waiting, machine.start(workloads["tags"])):
        *_, liveness, readiness = replica.probes
        replica.await_probe(liveness)
        assert get(readiness)[0] == 503


def ticks(fleet):
    """The second of each run's tick."""
    ids = (run["id"] for run in fleet.journal.read("ticked"))
    return sorted(int(datetime.fromisoformat(id.removeprefix("cron:tick:")).timestamp()) for id in ids)


def assert_one_job_for_each_tick(fleet):
    now = int(time.time())
    assert wait_until(lambda: (seen := ticks(fleet)) and set(range(seen[0], now + 1)) <= set(seen), timeout=60)
    assert len(seen := ticks(fleet)) == len(set(seen))


def send_batches_until(stop):
    batches = []
    while not stop.is_set():
        keys = range(5 * len(batches), 5 * len(batches) + 5)
        calls = [limited.limited.options(delay=key % 2 / 10 or None).bind(key) for key in keys]
        batches.append(limited.app.batch_sync(calls, on_complete=limited.conclude.bind()))
        if len(batches) > 2:  # Some are always under way, however slow the machine.
            batches[-3].wait_sync(90)
    return batches


def assert_keda_can_read_its_backlogs(machine):
    for scaler in named("production", "ScaledObject").values():
        for asks in (trigger["metadata"] for trigger in scaler["spec"]["triggers"]):
            url = f"http://{LOOPBACK}:{machine.replicas['dashboard'].port}{urlsplit(asks['url']).path}"
            [keys] = (each["spec"]["secretTargetRef"] for each in named("production", "TriggerAuthentication").values())
            login = {each["parameter"]: SECRETS[each["name"]][each["key"]] for each in keys}
            status, body = get(url, "{username}:{password}".format(**login))
            assert status == 200 and json.loads(body)[asks["valueLocation"]] >= 0


def test_production_rolls_every_process_under_load_and_nothing_is_lost_or_doubled(fleet, postgres_url):
    workloads = kubernetes_workloads("production", SECRETS)
    [pool] = (each for each in workloads if each.name == "worker-photos")
    changes = {pool.env["APP"]: APP, "photos": "default"}
    copied = dataclasses.replace(pool, name="copied", command=[changes.get(word, word) for word in pool.command])
    machine = Machine(fleet, database=postgres_url)
    machine.start_all([copied, *workloads])
    fleet.use(limited.app)

    stop = threading.Event()
    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:
        stack.callback(stop.set)
        sending = threads.submit(send_batches_until, stop)
        fleet.journal.wait_for("ticked", version="old")
        for name in list(machine.replicas):
            machine.roll(name, VERSION="new")
            fleet.journal.wait_for("concluded", len(fleet.journal.read("concluded")) + 1)

    batches = sending.result()
    assert [batch.callback.result_sync(90) for batch in batches] == [5] * len(batches)
    assert len(fleet.journal.read("concluded")) == len(batches)
    started, ended = fleet.journal.read("started"), fleet.journal.read("ended")
    assert sorted(run["key"] for run in ended) == list(range(5 * len(batches)))
    steps = sorted([(run["at"], 1) for run in started] + [(run["at"], -1) for run in ended])
    assert max(itertools.accumulate(step for _, step in steps)) <= limited.AT_ONCE
    assert fleet.journal.read("ticked", version="new")
    assert_one_job_for_each_tick(fleet)
    assert_the_shop_works(fleet)
    assert_keda_can_read_its_backlogs(machine)


def test_three_schedulers_make_one_job_a_tick_though_leaders_die_just_before_and_after_one(fleet, postgres_url):
    fleet.environment["ACTORQ_STORE"] = postgres_url
    schedulers = [fleet.start("actor", "scheduler") for _ in range(3)]
    fleet.actors("dispatcher")
    fleet.worker(APP)
    for each in schedulers:
        each.wait_until(lambda log=each.log: any(map(log.read_text().count, ["is running", "is standing by"])), "start")

    for offset in (-0.02, 0.005):
        fleet.journal.wait_for("ticked", len(ticks(fleet)) + 2)
        [leader] = (each for each in schedulers if each.running and "is running" in each.log.read_text())
        time.sleep((offset - time.time()) % 1)  # Not a wait for an event: it aims the kill.
        fleet.kill(leader)

    fleet.journal.wait_for("ticked", len(ticks(fleet)) + 2)
    assert_one_job_for_each_tick(fleet)
