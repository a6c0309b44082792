import base64
import contextlib
import json
import socket

from actorq.dashboard.pages import PAGES
from devkit.ports import LOOPBACK, free_port
from devkit.relay import Relay
from devkit.waiting import wait_until
from tests.dashboard.site import Site

MENU = [path for path, page in PAGES.items() if not page.parent]


def test_pages_and_probes_say_what_is_away_and_never_show_zeros_for_it(fleet):
    with contextlib.closing(Relay(fleet.url)) as relay:
        site = Site.start(fleet, env={"ACTORQ_URL": relay.url})
        for path in ("/", "/queues", "/backlog/default"):
            away = site.get(path)
            assert (away.status, "dispatcher actor, which is not running" in away.text) == (503, True)
        assert site.get("/actors").text.count(">away<") == 5
        assert site.get("/readyz").status == 200
        assert "is not running" in site.get(site.post("/do/cancel-jobs").headers["Location"]).text

        fleet.actors()
        assert {path: site.get(path).status for path in MENU} == dict.fromkeys(MENU, 200)
        fleet.client.put("default", 1)
        fleet.client.put("default", 2)
        fleet.client.put("default", 3, delay=600)
        assert fleet.client.take("default", wait=30)
        expected = {"queue": "default", "backlog": 2, "ready": 1, "running": 1}
        assert json.loads(site.get("/backlog/default").text) == expected

        for path, status, cause in [
            ("/backlog/defualt", 400, "Did you mean"),
            ("/jobs?queue=defualt", 400, "Did you mean"),
            ("/jobs?state=burried", 400, "Did you mean"),
            ("/jobs?cursor=x", 400, "whole number"),
            ("/confirm?action=explode", 400, "no action"),
            ("/job", 400, "lacks its id"),
            ("/batch?id=nothing", 404, "no batch"),
        ]:
            reply = site.get(path)
            assert (reply.status, cause in reply.text) == (status, True), path

    assert wait_until(lambda: site.get("/readyz").status == 503, timeout=30)
    for path in ("/", "/backlog/default"):
        away = site.get(path)
        assert (away.status, "RabbitMQ" in away.text) == (503, True)
    assert site.get("/healthz").status == 200


def test_a_login_guards_all_but_the_probes_and_no_password_is_shown(fleet):
    nowhere = f"amqp://me:hunter2@{LOOPBACK}:{free_port()}/"
    site = Site.start(fleet, env={"ACTORQ_DASHBOARD_LOGIN": "ada:hunter2", "ACTORQ_URL": nowhere})
    assert {site.get(path).status for path in [*PAGES, "/backlog/default"]} == {401}
    assert site.post("/do/cancel-jobs").status == 401
    assert (site.get("/healthz").status, site.get("/readyz").status) == (200, 503)

    page = site.get("/", {"Authorization": f"Basic {base64.b64encode(b'ada:hunter2').decode()}"})
    assert (page.status, "RabbitMQ" in page.text) == (503, True)
    site.process.popen.terminate()
    assert site.process.popen.wait(30) == 0
    assert "hunter2" not in page.text + site.process.log.read_text()


def test_it_will_not_listen_beyond_loopback_without_a_login(fleet):
    refused = fleet.cli("dashboard", "--host", "0.0.0.0", "--port", 0)
    assert (refused.returncode, "ACTORQ_DASHBOARD_LOGIN" in refused.stderr) == (2, True)


def test_a_blank_login_is_refused(fleet):
    refused = fleet.cli("dashboard", "--port", 0, env={"ACTORQ_DASHBOARD_LOGIN": " "})
    assert (refused.returncode, "ACTORQ_DASHBOARD_LOGIN is empty" in refused.stderr) == (2, True)


def test_a_taken_port_stops_the_dashboard_but_not_run(fleet):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        alone = fleet.cli("dashboard", "--port", port)
        site = Site(fleet, fleet.start("run", "tests.apps.arithmetic:app", "--port", port))
    [line] = alone.stderr.splitlines()
    assert (alone.returncode, f"port {port}" in line) == (1, True)
    assert fleet.client.enqueue("add", {"a": 1, "b": 2}).result(60) == 3
    assert "add" in site.get("/jobs").text
    site.process.popen.terminate()
    assert site.process.popen.wait(60) == 0
