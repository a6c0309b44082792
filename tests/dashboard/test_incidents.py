"""What an operator does in an incident, in Chromium. The actors run in a harness, so each test has its own ledger."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import pydantic
import pytest
from playwright.sync_api import expect

from actorq import Cron, chain, graph
from actorq.client.sync import run_blocking
from actorq.dashboard import searches
from actorq.model.errors import ActorUnavailable
from actorq.runtime.location import locate
from actorq.runtime.store import Store
from actorq.testing import Harness, world
from actorq.wire.addresses import DISPATCHER, TAGS
from actorq.wire.cancels import Cancel
from actorq.wire.messages import Announce, Heartbeat, Lease, Ping, TaskInfo, Usage, Verdict
from tests.apps.incidents import app, charge, mended, notify, pay, ship, sync_stock
from tests.dashboard.controls import press, row, rows
from tests.dashboard.served import served

pytestmark = pytest.mark.timeout(600)  # The first may have to install Chromium.


@pytest.fixture(params=[False, True], ids=["alone", "mounted behind a proxy, on PostgreSQL"])
def in_production(request):
    return request.param


@pytest.fixture
def harness(in_production, request, monkeypatch):
    mended.clear()
    with contextlib.ExitStack() as stack:
        if in_production:
            url = request.getfixturevalue("postgres_url")

            def open_store(actor):
                return stack.enter_context(contextlib.closing(Store(actor, locate(url, "shop", actor.name))))

            monkeypatch.setattr(world, "MemoryStore", open_store)
        yield stack.enter_context(Harness(app))


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since opening one costs more than most tests do."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def page(tab, harness, in_production):
    """Its addresses are relative to the dashboard's. It must log no error, as of a script or the security policy."""
    errors, goto = [], tab.goto

    def note(error):
        errors.append(str(error))

    with served(app.transport(), proxied=in_production) as url, pytest.MonkeyPatch.context() as patch:
        patch.setattr(tab, "goto", lambda path: goto(f"{url}/{path}"))
        tab.set_viewport_size({"width": 900, "height": 600})
        tab.mouse.move(0, 0)
        tab.on("pageerror", note), tab.on("console", note)
        yield tab
        tab.remove_listener("pageerror", note), tab.remove_listener("console", note)
        goto("about:blank")
    assert errors == []


def drain(harness, **options):
    """In a thread of its own, since Playwright keeps an event loop in this one."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(harness.drain_sync, raise_errors=False, **options).result()


def tell_dispatcher(*messages):
    run_blocking(app.transport().send(DISPATCHER, *messages))


def start_on(worker, job_id, at):
    tell_dispatcher(Lease(job_id, 1, 1, "charge", "default", worker, at))


def bury(harness, count, error, first=0):
    app.enqueue_many_sync(charge.bind(order, error.format(order)) for order in range(first, first + count))
    drain(harness)


def counts():
    return app.stats_sync()["default"]


def notice(page):
    return page.get_by_role("status")


def heading(page):
    return page.get_by_role("heading", level=1)


def test_a_row_of_failures_kicks_or_deletes_exactly_the_jobs_that_it_counted(harness, page):
    bury(harness, 180, "refused order {}: upstream timeout")
    bury(harness, 120, "refused order {}: card declined", first=400)
    page.goto("failures")
    expect(rows(page)).to_have_text([re.compile(r"upstream timeout\s+180"), re.compile(r"card declined\s+120")])

    press(row(page, "upstream timeout"), "Kick…")
    expect(heading(page)).to_have_text("Kick 180 jobs?")
    bury(harness, 1, "refused order {}: upstream timeout", first=900)
    press(page, "Kick 180 jobs")
    expect(notice(page)).to_have_text("Kicked 180 jobs.")
    press(row(page, "card declined"), "Delete…")
    press(page, "Delete 120 jobs")

    expect(notice(page)).to_have_text("Deleted 120 jobs.")
    expect(rows(page)).to_have_text([re.compile("refused order 900: upstream timeout")])
    assert (counts().ready, counts().buried) == (180, 1)


def test_the_links_of_a_gate_and_of_a_tag_lead_to_exactly_the_jobs_that_they_count(harness, page):
    app.enqueue_many_sync(notify.bind(tenant) for tenant in ["acme"] * 4 + ["zeta"] * 8)
    app.enqueue_many_sync(charge.options(tags=["user:7"], delay=600 * (order < 2)).bind(order) for order in range(5))
    drain(harness)
    page.goto("gates")
    row(page, "tenant:acme").get_by_role("link", name="3").click()
    expect(rows(page)).to_have_text([re.compile("tenant:acme")] * 3)

    page.goto("tags")
    press(row(page, "user:7"), "Cancel…")
    expect(heading(page)).to_have_text("Cancel 2 jobs?")
    press(page, "Look first")
    expect(rows(page)).to_have_text([re.compile("delayed")] * 2)


def test_statuses_chinese_errors_and_pydantic_errors_get_a_readable_row_for_each_cause(harness, page):
    def refusal(**fields):
        with pytest.raises(pydantic.ValidationError) as refused:
            pydantic.create_model("Order", email=(str, ...), cents=(int, ...))(**fields)
        return str(refused.value)

    for order in range(2):
        errors = [f"HTTP {status} for order {order}" for status in (429, 503)]
        errors += [
            f"订单{order}已过期",
            f"订单{order}余额不足",
            refusal(cents=order),
            refusal(email="a", cents="x" * order),
        ]
        app.enqueue_many_sync(charge.bind(order, error) for error in errors)
    drain(harness)
    page.goto("failures")

    expect(rows(page).locator("[data-label=Jobs]")).to_have_text(["2"] * 6)
    names = rows(page).locator(".name").all_inner_texts()
    for cause in (
        "HTTP 429",
        "HTTP 503",
        "订单…已过期",
        "订单…余额不足",
        "email Field required",
        "cents Input should be",
    ):
        assert sum(cause in name for name in names) == 1, (cause, names)


def test_what_needs_attention_comes_first_however_much_that_is_healthy_came_after_it(harness, page):
    app.enqueue_many_sync(sync_stock.bind(item) for item in range(20))
    batch = app.batch_sync(charge.options(delay=3600).bind(order) for order in range(3))
    app.enqueue_many_sync(notify.bind(tenant) for tenant in [*map(str, range(250)), "zz", "zz"])
    drain(harness)
    harness.advance_sync(1)
    app.enqueue_many_sync(charge.options(delay=600).bind(order) for order in range(600))
    for order in range(52):
        chain(charge.bind(order), charge.bind(order)).enqueue_sync()
    drain(harness)
    for order in range(26):
        start_on("busy", charge.enqueue_sync(f"job {order}").id, harness.now.timestamp() - 3600 * (order == 0))

    page.goto("failures")
    expect(page.locator("#retrying tbody tr")).to_have_text([re.compile(r"no answer for item ….*\s20\s", re.S)])
    page.goto("gates")
    expect(rows(page).first).to_contain_text("tenant:zz")
    page.goto("batches")
    expect(rows(page).first).to_contain_text(batch.id)
    page.goto("workers?q=busy")
    expect(rows(page).first).to_contain_text("job 0")
    page.get_by_role("link", name="See all 26").click()
    expect(rows(page)).to_have_count(26)


def test_each_list_has_a_filter_and_pages_both_ways(harness, page):
    names = [f"name-{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(60)]
    app.enqueue_many_sync(call for name in names for call in (notify.bind(name), charge.bind(0, name)))
    drain(harness)
    for name in names:
        app.batch_sync([charge.options(tags=[name], delay=600, queue=name).bind(0)], id=name)
    tell_dispatcher(
        Announce("w", ["default"], [TaskInfo(name, "default", None, Cron("0 0 * * *").rule) for name in names])
    )

    for path in ("queues", "failures", "gates", "tags", "batches", "schedules", "jobs?state=buried"):
        page.goto(path)
        first = rows(page).locator(".name").all_inner_texts()
        ids = rows(page).evaluate_all("rows => rows.map(row => row.id)")
        press(page, "Next page")
        expect(page.locator(f"#{ids[-1]}")).to_have_count(0)
        expect(rows(page)).to_have_count({"queues": 11, "failures": 20}.get(path, 10))
        press(page, "Previous page")
        expect(page.locator(f"#{ids[0]}")).to_be_visible()
        expect(rows(page).locator(".name")).to_have_text(first)
        expect(page.get_by_role("link", name="Previous page")).to_have_count(0)
        field = page.get_by_label("Error") if "jobs" in path else page.get_by_role("searchbox").first
        field.fill(names[-1])
        field.press("Enter")
        expect(rows(page)).to_have_text([re.compile(names[-1])])


def test_a_refresh_never_changes_what_the_focused_or_pointed_at_button_does(harness, page):
    app.put_sync("mail", 1), app.put_sync("sms", 1)
    page.goto("queues")
    row(page, "mail").get_by_role("button", name="Pause").focus()
    app.put_sync("alerts", 1)
    expect(rows(page).first).to_contain_text("alerts")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("Paused mail.")

    row(page, "sms").get_by_role("button", name="Pause").hover()
    app.put_sync("billing", 1)
    expect(page.locator("#live")).to_have_text("Held: pointing at a button")
    page.mouse.down(), page.mouse.up()

    expect(notice(page)).to_contain_text("Paused sms.")
    assert [queue.name for queue in app.list_queues_sync() if queue.paused] == ["mail", "sms"]


def test_a_form_that_is_sent_twice_acts_once_and_reports_the_true_result(harness, page):
    bury(harness, 200, "refused")
    page.goto("confirm?action=kick-jobs")
    address = page.locator("#act").evaluate("form => form.action")
    page.get_by_role("button", name="Kick 200 jobs").dblclick()
    expect(notice(page)).to_have_text("Kicked 200 jobs.")

    again = page.evaluate("address => fetch(address, {method: 'POST'}).then(reply => reply.text())", address)

    assert "Kicked 200 jobs." in again
    page.goto("log")
    expect(rows(page)).to_have_count(1)


def test_a_search_goes_on_by_itself_and_is_exact_however_it_was_pasted(harness, page, monkeypatch):
    monkeypatch.setattr(searches, "SECONDS_PER_REQUEST", 0)
    app.enqueue_many_sync(map(charge.bind, [48213, "ORD-77", "ORD-771", 482130, *range(9000)]))
    with page.expect_response(lambda response: "match=" in response.url) as first:
        page.goto("jobs?match=order%3D48213")
    assert "looked at so far" in first.value.text()
    assert "No jobs" not in first.value.text()
    expect(rows(page)).to_have_text([re.compile('"order":48213[,}]')])
    expect(page.locator("#searched")).to_contain_text("Looked at 9,004")
    expect(page.locator("#live")).to_have_text("Not live")

    for text, found in [("48213 ", 1), ('"order": 48213', 1), ("order=ORD-77*", 2), ("order=ORD-77", 1)]:
        page.get_by_label("Arguments").fill(text)
        with page.expect_navigation():
            press(page, "Filter")
        expect(page.locator("#searched")).to_be_visible()
        expect(rows(page)).to_have_count(found)
    press(page, "Delete all…")
    expect(heading(page)).to_have_text("Delete 1 job?")


def test_back_and_a_finished_action_return_to_the_same_list_and_filter(harness, page):
    bury(harness, 2, "declined")
    bury(harness, 3, "timeout")
    page.goto("jobs?error=declined")
    press(page, "Live")
    bury(harness, 1, "declined", first=9)
    rows(page).first.get_by_role("link").click()
    expect(heading(page)).to_have_text("charge buried")
    page.go_back()
    expect(page.locator("#live")).to_have_text("Frozen")
    expect(rows(page)).to_have_count(2)
    assert "frozen" in page.url
    press(page, "Frozen")

    page.get_by_label("Error").fill("timeout")
    press(page, "Filter")
    expect(rows(page).first).to_contain_text("timeout")
    page.go_back()
    expect(rows(page)).to_have_text([re.compile("declined")] * 3)
    expect(page.get_by_label("Error")).to_have_value("declined")

    rows(page).first.get_by_role("link").click()
    press(page, "Delete…")
    press(page, "Delete 1 job")
    expect(notice(page)).to_have_text("Deleted the job.")
    expect(rows(page)).to_have_text([re.compile("declined")] * 2)
    expect(page.get_by_label("Error")).to_have_value("declined")


def test_a_notice_goes_when_it_is_no_longer_true_and_a_page_says_when_it_is_not_live(harness, page):
    app.put_sync("work", 1)
    page.goto("queues")
    press(row(page, "work"), "Pause")
    expect(notice(page)).to_contain_text("Paused work.")
    page.mouse.move(0, 0)
    app.resume_sync("work")
    expect(notice(page)).to_have_count(0)

    heading(page).select_text()
    expect(page.locator("#live")).to_have_text("Held: text is selected")


def test_a_schedule_whose_ticks_are_skipped_says_so_and_comes_first(harness, page):
    rules = {"charge": Cron("* * * * *").rule, "alpha": Cron("0 0 1 1 *").rule}
    tell_dispatcher(
        Heartbeat(["w"], 3600), Announce("w", ["slow"], [TaskInfo(it, "slow", None, rules[it]) for it in rules])
    )
    harness.advance_sync(125)
    page.goto("schedules")
    expect(rows(page).first.locator("[data-label='Last tick']")).to_have_text("skipped")
    page.get_by_role("link", name="an earlier job").click()
    expect(heading(page)).to_have_text("charge ready")


def test_a_cancel_says_that_its_job_has_not_stopped_yet_and_is_never_called_failed(harness, page, monkeypatch):
    now, job, other = harness.now.timestamp(), charge.enqueue_sync(1), charge.enqueue_sync(2)
    start_on("w", job.id, now)
    page.goto(f"job?id={job.id}")
    press(page, "Cancel…")
    press(page, "Cancel 1 job")
    expect(notice(page)).to_have_text("Cancelled the job. 1 job has not stopped yet.")
    expect(heading(page)).to_have_text("charge stopping")
    tell_dispatcher(Verdict(job.id, 1, 1, "charge", "default", "w", "cancelled", now, now))
    expect(heading(page)).to_have_text("charge cancelled")
    expect(notice(page)).to_have_text("Cancelled the job.")

    def lose_answers(actor, question, kind, ask=harness.world.ask):
        answer = ask(actor, question, kind)
        if actor == TAGS or isinstance(question("", ""), Cancel | Ping):
            raise ActorUnavailable("The actor did not answer.")
        return answer

    page.goto(f"confirm?action=cancel-job&id={other.id}")
    monkeypatch.setattr(harness.world, "ask", lose_answers)
    monkeypatch.setattr(app.transport(), "wait_for_work", lambda *_: app.transport().sleep(0))
    press(page, "Cancel 1 job")
    expect(notice(page)).to_contain_text("Not confirmed, so it may still take effect.")
    expect(heading(page)).to_have_text("charge cancelled")
    page.goto("log")
    expect(rows(page).first.locator(".badge")).to_have_text("unconfirmed")


def test_a_waiting_job_names_the_gate_that_holds_it_now(harness, page):
    first, second = pay.enqueue_sync(), pay.enqueue_sync()
    now = harness.now.timestamp()
    rules = tuple(gate.rule for gate in app.definitions["pay"].gates)
    gated = Verdict(
        second.id, 1, 1, "pay", "default", "w", "gated", 0, now, reason="held by rate limit 'bank'", gates=rules
    )
    drain(harness, limit=1)
    tell_dispatcher(gated)
    harness.advance_sync(120)

    page.goto(f"job?id={second.id}")
    expect(page.locator("#reason")).to_have_text("Why it waits: held by breaker 'bank'.")
    page.goto("jobs?state=waiting")
    expect(rows(page)).to_have_text([re.compile("held by breaker 'bank'")])
    assert first.status_sync().state == "buried"


def test_cancelling_the_first_step_of_a_chain_counts_the_steps_that_end_with_it(harness, page):
    chain(charge.options(delay=600, tags=["first"]).bind(1), charge.bind(2), charge.bind(3)).enqueue_sync(id="steps")
    page.goto("confirm?action=cancel-tag&tag=first")
    expect(heading(page)).to_have_text("Cancel 3 jobs?")
    page.goto("job?id=steps:0")
    press(page, "Cancel…")
    press(page, "Cancel 3 jobs")
    expect(notice(page)).to_have_text("Cancelled the job, and 2 later steps.")
    assert counts().cancelled == 3


def test_a_batch_leads_to_its_buried_members_and_stops_counting_those_that_were_kicked(harness, page):
    bury(harness, 3, "another failure", first=900)
    batch = app.batch_sync(charge.bind(order, "declined" * (order >= 225)) for order in range(250))
    drain(harness)
    page.goto("batches")
    row(page, batch.id).get_by_role("link", name="25", exact=True).click()
    expect(rows(page)).to_have_text([re.compile("declined")] * 25)

    page.goto(f"batch?id={batch.id}")
    press(page, "Kick all…")
    press(page, "Kick 25 jobs")
    expect(heading(page)).to_have_text("Batch under way")
    mended.update(range(250))
    drain(harness)

    expect(heading(page)).to_have_text("Batch done")
    expect(page.locator(".legend li")).to_have_text(["done 250", "buried 0", "cancelled 0", "discarded 0"])
    assert counts().buried == 3


def test_the_failed_step_of_a_large_graph_is_on_the_first_screen(harness, page):
    graph({f"step{n}": charge.bind(n, "the disk is full" * (n == 230)) for n in range(240)}).enqueue_sync(id="large")
    drain(harness)
    page.goto("batch?id=large")
    expect(row(page, "the disk is full")).to_be_in_viewport()
    row(page, "the disk is full").get_by_role("link").click()
    expect(page.locator("#error")).to_be_in_viewport()


def test_on_a_phone_errors_are_whole_and_counts_and_buttons_are_on_the_screen(harness, page):
    error = "the payment provider refused the card, and asked for another way to pay"
    bury(harness, 2, error)
    app.enqueue_many_sync([notify.bind("acme")] * 2)
    drain(harness)
    page.set_viewport_size({"width": 360, "height": 800})
    cut_off = """() => [...document.querySelectorAll("td, td *")].filter(each =>
        each.getBoundingClientRect().right > innerWidth
        || each.matches("small.brief") && each.scrollHeight > each.clientHeight + 1
    ).map(each => each.outerHTML)"""

    for path, text in {"failures": error, "jobs": error, "queues": "default", "gates": "10 an hour"}.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate(cut_off) == []


def test_the_front_page_leads_with_what_is_wrong_and_drops_it_once_it_is_mended(harness, page):
    charge.enqueue_sync(1)
    app.pause_sync("default")
    page.goto("")
    expect(page.locator("#problems")).to_contain_text("Fix: actorq resume default")
    app.resume_sync("default")
    assert "actorq resume" not in page.reload().text()


def test_a_worker_shows_its_memory_and_how_many_jobs_it_has_started(harness, page):
    tell_dispatcher(Heartbeat(["host:1"], 60, {"host:1": Usage(84_000_000, 12_345)}))
    page.goto("workers")
    expect(page.locator(".card", has_text="host:1")).to_contain_text("12,345 jobs started · 84 MB of memory")


def test_a_durable_function_shows_its_steps_and_its_wait_and_takes_a_signal(harness, page):
    job = ship.enqueue_sync("mug")
    drain(harness)
    page.goto(f"job?id={job.id}")
    expect(page.locator("#steps tbody tr")).to_have_text(
        [re.compile("address.*waiting", re.S), re.compile("shelf of mug")]
    )
    for value, outcome in [("Main Street", "must be JSON"), ('"Bjørnvei 1"', "Sent the signal address.")]:
        page.get_by_label("Value of the signal address").fill(value)
        press(page, "Send address")
        expect(notice(page)).to_contain_text(outcome)
    drain(harness)
    assert job.result_sync() == "Bjørnvei 1"


def test_a_blocked_line_comes_first_and_goes_on_once_its_head_is_kicked_or_deleted(harness, page):
    app.enqueue_many_sync(charge.options(order_by=f"customer:{n % 2}").bind(n, "declined" * (n < 2)) for n in range(6))
    drain(harness)
    app.enqueue_many_sync(charge.options(order_by="busy").bind(n) for n in range(9))
    mended.add(0)
    page.goto("lines")
    expect(rows(page).locator(".name")).to_have_text(["customer:0", "customer:1", "busy"])
    press(row(page, "customer:0"), "Kick")
    expect(notice(page)).to_have_text("Kicked the job.")
    press(row(page, "customer:1"), "Delete…")
    press(page, "Delete 1 job")
    expect(heading(page)).to_have_text("Lines")
    drain(harness)
    assert (counts().done, counts().waiting, counts().buried) == (14, 0, 0)


def test_the_largest_backlog_of_a_tenant_comes_first_with_its_priority(harness, page):
    app.pause_sync("default")
    for tenant, count in {"acme": 400, "zeta": 900}.items():
        app.enqueue_many_sync(map(charge.options(fair_by=tenant, priority=5).bind, range(count)))
    page.goto("tenants")
    expect(rows(page).locator(".name")).to_have_text(["zeta", "acme"])
    page.get_by_role("link", name="zeta").click()
    expect(rows(page).first).to_contain_text("priority 5")


def test_a_schedule_that_was_made_at_run_time_is_removed_after_a_question(harness, page):
    app.schedule_sync("digest:7", charge.bind(7), cron="0 9 * * *")
    page.goto("schedules")
    press(row(page, "made at run time"), "Remove…")
    press(page, "Remove 1 schedule")
    expect(notice(page)).to_have_text("Removed digest:7.")
    assert app.schedules_sync() == []
