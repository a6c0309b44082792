"""Chromium drives the dashboard against the sample shop. Each test has users or queues of its own."""

import contextlib
import re
import sys

import pytest
from playwright.sync_api import expect

from actorq.dashboard.pages import PAGES
from devkit.ports import LOOPBACK, free_port, is_listening
from devkit.programs import path_with_node
from services.shop.app import app
from tests.dashboard.controls import press, row
from tests.dashboard.site import Site
from tests.support.fleet import ROOT, Fleet
from tests.test_docs import BLOCK

pytestmark = pytest.mark.timeout(600)  # The first may have to install Chromium.


@pytest.fixture(scope="module")
def shop(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.queues.update(app.queues)
        fleet.environment["PATH"] = path_with_node()
        worker = fleet.start("worker", "services.shop.app:app")
        fleet.actors()
        fleet.await_log(worker, "The worker is running")
        yield fleet


@pytest.fixture(scope="module")
def site(shop):
    return Site.start(shop)


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url) as context:
        yield context.new_page()


def remind(shop, user_id, **options):
    return shop.client.enqueue("remind_of_cart", {"user_id": user_id}, delay=600, **options)


def test_every_page_fits_wide_and_narrow_under_traffic_and_loads_only_its_own_files(shop, site, page):
    command = [sys.executable, "-m", "services.shop.traffic", "steady", "--rate", "4"]
    traffic = shop.workspace.spawn("traffic", command, env=shop.environment)
    order = {"id": 1, "user_id": 9, "item": "mug", "cents": 900, "card": "valid"}
    workflow = shop.client.enqueue("fulfil_wholesale", {"order": order}).result(60)
    traffic.wait_until(lambda: shop.client.jobs(task="fulfil", state="done"), "sell something", interval=0.2)
    [sale] = shop.client.jobs(task="fulfil", state="done", limit=1)
    complaints, fetched = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    queries = {"/job": f"?id={sale.id}", "/batch": f"?id={workflow}", "/confirm": "?action=kick-jobs"}

    for path in PAGES:
        assert page.goto(path + queries.get(path, "")).status == 200
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width, path

    assert complaints == []
    assert all(url.startswith(site.url) for url in fetched)
    page.goto("/")
    expect(page.locator(".chart .done .stroke")).to_have_attribute("d", re.compile(r"M\S+ \S+"))
    traffic.popen.terminate()
    assert (traffic.popen.wait(60), traffic.log.read_text()) == (0, "")


def test_a_paused_queue_explains_its_job_which_is_seen_to_run_on_resume(shop, site, page):
    shop.client.enqueue("make_thumbnail", {"photo": "first.jpg"}).result(60)
    page.goto("/queues")
    press(row(page, "photos"), "Pause")
    expect(row(page, "photos")).to_contain_text("paused")
    job = shop.client.enqueue("make_thumbnail", {"photo": "cat.jpg"})
    watching = page.context.new_page()
    watching.goto(f"/job?id={job.id}")
    expect(watching.locator("main")).to_contain_text("Why it waits: queue 'photos' is paused")

    press(row(page, "photos"), "Resume")

    expect(watching.locator("main")).to_contain_text("thumbnails/cat.jpg")
    page.goto("/log")
    expect(row(page, "pause queue 'photos'")).to_contain_text("local")
    assert "resume queue 'photos'" in site.process.log.read_text()


def test_a_refresh_keeps_what_is_being_typed(shop, page):
    page.goto("/jobs?tag=user:1")
    page.get_by_label("Error").fill("half a wor")
    remind(shop, 1)
    expect(row(page, "remind_of_cart")).to_be_visible()
    expect(page.get_by_label("Error")).to_have_value("half a wor")
    expect(page.get_by_label("Error")).to_be_focused()


def test_failures_are_grouped_and_lead_to_a_traceback(shop, page):
    calls = [shop.client.bind("charge", {"order_id": n, "cents": 1, "card": "expired"}) for n in range(2)]
    batch = shop.client.batch(calls)
    batch.wait_sync(60)
    page.goto("/batches")
    expect(row(page, batch.id)).to_contain_text("2 of 2")
    page.goto("/tasks")
    assert int(row(page, "charge").locator(".number").nth(1).inner_text()) >= 2
    page.goto("/failures")
    row(page, "charge").get_by_role("link", name="the card has expired").click()
    expect(page.locator("pre").last).to_contain_text("provider.py")
    press(page, "Kick")
    expect(page.locator(".timeline")).to_contain_text("kicked")


def test_bulk_actions_say_how_many_and_reach_only_what_matches(shop, page):
    shop.queues.add("bulk")
    ids = [shop.client.put("bulk", {"colour": colour}) for colour in ["red"] * 3 + ["blue"] * 2]
    shop.client.bury(*ids)
    page.goto("/jobs")

    for verb, colour, count, outcome, counts in [
        ("Kick", "red", 3, "Kicked", {"ready": 3, "buried": 2}),
        ("Cancel", "red", 3, "Cancelled", {"cancelled": 3, "buried": 2}),
        ("Delete", "blue", 2, "Deleted", {"cancelled": 3, "buried": 0}),
    ]:
        before = shop.client.stats()["bulk"]
        page.get_by_label("Queue").fill("bulk")
        page.get_by_label("Arguments").fill(f"colour={colour}")
        press(page, "Filter")
        page.wait_for_url(f"**{colour}&error=")
        press(page, f"{verb} all…")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"{verb} {count} jobs?")
        assert shop.client.stats()["bulk"].buried == before.buried
        press(page, f"{verb} {count} jobs")
        expect(page.get_by_role("status")).to_have_text(f"{outcome} {count} jobs.")
        shop.await_counts("bulk", **counts)


def test_jobs_come_a_page_at_a_time(shop, page):
    shop.client.enqueue_many(shop.client.bind("pack", {"item": "vase"}, delay=600) for _ in range(60))
    shop.client.stats()
    page.goto("/jobs?state=delayed&queue=orders&match=vase")
    expect(row(page, "vase")).to_have_count(50)
    press(page, "Next page")
    expect(row(page, "vase")).to_have_count(10)


def test_a_tag_is_cancelled_and_its_neighbour_is_not(shop, page):
    cancelled, spared = remind(shop, 2001), remind(shop, 2002)
    page.goto("/tags?prefix=user:200")
    press(row(page, "user:2001"), "Cancel…")
    press(page, "Cancel 1 job")
    expect(page.get_by_role("status")).to_have_text("Cancelled 1 job.")
    assert (cancelled.status().state, spared.status().state) == ("cancelled", "delayed")


def test_a_workflow_is_drawn_with_the_state_of_each_step(shop, page):
    order = {"id": 1, "user_id": 3, "item": "mug", "cents": 900, "card": "expired"}
    page.goto(f"/batch?id={shop.client.enqueue('fulfil_wholesale', {'order': order}).result(60)}")
    expect(page.locator(".graph .arrow")).to_have_count(5)
    expect(page.locator(".graph a.cancelled text:not(.state)")).to_have_text(["receipt", "ship"])
    page.locator(".graph a.buried").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("charge buried")


def test_a_gate_shows_its_line_and_a_worker_its_jobs(shop, page):
    calls = [("reserve", "lamp")] * 300 + [("pack", "lamp")] * 300
    shop.client.enqueue_many(shop.client.bind(task, {"item": item}, tags=["lamps"]) for task, item in calls)
    page.goto("/gates")
    row(page, "shelf:lamp").get_by_role("link").click()
    expect(row(page, "reserve").first).to_contain_text("held by concurrency limit 'shelf:lamp'")
    page.goto("/workers")
    expect(row(page, "lamp").first).to_contain_text("running")
    expect(page.locator("main")).to_contain_text(re.compile(r"[1-9][\d,]* jobs started\s+· [1-9]\d+ MB"))
    shop.client.cancel_tag("lamps")


def test_a_schedule_is_paused_and_resumed(shop, page):
    page.goto("/schedules")
    for label, paused in (("Pause", True), ("Resume", False)):
        press(row(page, "track_parcels"), label)
        expect(page.get_by_role("status")).to_contain_text(f"{label}d track_parcels")
        assert [each.paused for each in shop.client.schedules()] == [paused]


def test_markup_and_odd_characters_in_a_job_stay_text(shop, page):
    text = '"><b id="odd">../a?b&c#{{7*7}}</b>'
    job = shop.client.enqueue("make_thumbnail", {"photo": f"{text}\u202e"}, id=text, tags=[text], delay=600)
    page.goto("/tags?prefix=%22")
    page.get_by_role("link", name=text).click()
    expect(page.get_by_label("Tag")).to_have_value(text)
    row(page, "make_thumbnail").get_by_role("link").click()
    expect(page.locator("dd code")).to_have_text(text)
    expect(page.locator("pre")).to_contain_text("</b>\\u202e")
    assert page.locator("#odd").count() == 0
    press(page, "Delete…")
    press(page, "Delete 1 job")
    expect(page.get_by_role("status")).to_have_text("Deleted the job.")
    assert shop.client.summaries([job.id]) == []


def test_a_page_of_another_origin_can_neither_act_nor_frame(shop, site, page):
    job, port = remind(shop, 4), free_port()
    (other := shop.folder / "other").mkdir()
    form = f'<form method="post" action="{site.url}/do/cancel-job?id={job.id}"><button>Go</button></form>'
    (other / "index.html").write_text(f'{form}<iframe src="{site.url}/queues"></iframe>')
    server = shop.workspace.spawn(
        "other", [sys.executable, "-m", "http.server", "-b", LOOPBACK, "-d", other, str(port)]
    )
    server.wait_until(lambda: is_listening(port), "listen")

    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.goto(f"http://{LOOPBACK}:{port}/")
    press(page, "Go")

    expect(page.locator("body")).to_contain_text("must come from one of the dashboard's own pages")
    assert site.get(f"/do/cancel-job?id={job.id}").status == 405
    assert job.status().state == "delayed"


def test_a_read_only_dashboard_offers_no_action_and_a_stopped_one_is_noticed(shop, page):
    job, viewer = remind(shop, 5), Site.start(shop, "--read-only")
    for path in ("/queues", "/jobs", "/tags", "/schedules", f"/job?id={job.id}"):
        assert page.goto(viewer.url + path).status == 200
        assert page.locator("form[method=post], a[href*=confirm]").count() == 0
    assert viewer.post(f"/do/cancel-job?id={job.id}").status == 403
    shop.kill(viewer.process)
    expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_the_guides_app_mounts_it_under_a_prefix_behind_its_own_login(shop, page):
    [example] = [block for block in BLOCK.finditer((ROOT / "docs/running/dashboard.md").read_text()) if block["file"]]
    (shop.folder / example["file"]).write_text(example["body"])
    job, port = remind(shop, 6), free_port()
    command = [sys.executable, "-m", "uvicorn", "web:app", "--port", str(port)]
    shop.workspace.spawn("web", command, env=shop.environment).wait_until(lambda: is_listening(port), "listen")
    home = f"http://{LOOPBACK}:{port}/admin/jobs/"
    assert page.goto(home).status == 403

    page.context.add_cookies([{"name": "session", "value": "3f9c2a", "url": home}])
    page.goto(f"{home}job?id={job.id}")
    expect(page.get_by_role("button", name="Live")).to_be_visible()
    press(page, "Cancel…")
    press(page, "Cancel 1 job")
    expect(page.get_by_role("heading", level=1)).to_have_text("remind_of_cart cancelled")
    page.get_by_role("link", name="Log").click()
    expect(row(page, job.id)).to_contain_text("ada")
