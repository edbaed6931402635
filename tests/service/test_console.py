"""The console in Chromium, against a real server."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from fopu._models.loading import load_moderator

KEY = "a-key-for-everything"
HOSTILE = '<img src="x" onerror="window.hacked=1"><script>window.hacked=1</script>'
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 180_000

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def server(serve_for_module, model_file, stream, trained):
    server = serve_for_module(model_file, "--wait", 0, "--checkpoint-every", 1, FOPU_API_KEY=KEY)
    hostile = {"type": "post", "id": HOSTILE, "text": HOSTILE, "hidden": True}
    grouped = {"type": "post", "id": "grouped", "text": "hello", "group": HOSTILE}
    server.send([*stream.events(0, 2000), hostile, grouped])
    server.await_rows(trained.summary().rows + 2001)
    return server


@pytest.fixture(scope="module")
def tab(browser, server):
    tab = browser.new_page()
    tab.set_default_timeout(PATIENCE)
    tab.goto(server.url)
    tab.get_by_label("Key").fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("That key does not open")).to_be_visible()
    tab.get_by_label("Key").fill(KEY)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", name="Overview")).to_be_visible()
    return tab


@pytest.fixture
def page(tab, server):
    """Fails a test in which a script errs, a post's markup runs or another host is called."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: message.type == "error" and problems.append(message.text),
        "request": lambda request: server.url in request.url or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []
    assert tab.evaluate("window.hacked") is None


def test_the_overview_shows_gaps_with_intervals(page):
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("row", name="Religion")).to_contain_text(re.compile(r"\(\S+ to \S+\)"))
    expect(page.get_by_role("rowheader", name=HOSTILE)).to_be_visible()
    page.get_by_role("button", name="All flagged").click()
    expect(page.get_by_role("img", name="All flagged over time: Religion")).to_be_visible()


def test_a_text_is_scored_and_explained(page, abusive):
    page.get_by_role("link", name="Try a text").click()
    text = f"\U0001f600 {abusive} {HOSTILE}"
    page.get_by_label("Text to score").fill(text)
    expect(page.get_by_text("likely to break the rules")).to_be_visible()
    expect(page.locator(".post")).to_have_text(text)
    assert (
        page.locator(".effects .word").first.inner_text() in page.locator("mark").all_inner_texts()
    )


def test_verdicts_from_the_keyboard_reach_the_audit_and_the_learner(page, server, wait_until):
    def press(key):
        before = page.locator(".case .id").inner_text()
        page.keyboard.press(key)
        expect(page.locator(".case .id")).not_to_have_text(before)
        return before

    page.get_by_role("link", name="Review", exact=True).click()
    page.get_by_role("button", name="Draw a sample").click()
    press("u")
    press("s")
    dismissed = press("d")
    press("b")
    expect(page.locator(".case")).to_contain_text(f"{dismissed}You dismissed this")
    press("u")
    expect(page.get_by_role("button", name="Audit sample")).to_contain_text("98")
    wait_until(lambda: server.get("/v1/status")["summary"]["verdicts"] >= 2)
    page.get_by_role("button", name="Hidden").click()
    expect(page.locator(".post")).to_have_text(HOSTILE)

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("and 2 verdicts")).to_be_visible()


def test_versions_are_pinned_rolled_back_and_downloaded(page, server, trained, abusive):
    page.get_by_role("link", name="Versions").click()
    page.get_by_label("Pin, version 1", exact=True).click()
    expect(page.get_by_text("Served, pinned")).to_be_visible()
    assert server.score("hello")["model_version"] == 1

    page.get_by_label("Roll back, version 1", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("row", name="Rollback to 1")).to_contain_text("Served")

    with page.expect_download() as download:
        page.get_by_label("Download, version 1", exact=True).click()
    assert load_moderator(download.value.path()).score(abusive) == trained.score(abusive)


def test_every_view_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    for view, drawn in (
        ("Overview", ".groups"),
        ("Try a text", ".draft"),
        ("Versions", ".versions"),
    ):
        page.get_by_role("link", name=view).click()
        expect(page.locator(drawn)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_reference_scores_freely_and_asks_before_it_changes_anything(page, server):
    def execute(name):
        operation = page.locator(f"[id$='-{name}'].opblock")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        for field in operation.get_by_placeholder("number").all():
            field.fill("1")
        operation.get_by_role("button", name="Execute").click()
        return operation.locator(".live-responses-table")

    page.set_viewport_size({"width": 1200, "height": 800})
    page.goto(f"{server.url}/docs")
    paths = server.get("/openapi.json")["paths"]
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    expect(execute("score")).to_contain_text("model_version")

    before = server.get("/v1/actions?kind=rollback")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as asked:
        execute("roll_back")
    assert "/v1/models/1/rollback changes the live service" in asked.value.message
    assert server.get("/v1/actions?kind=rollback") == before
    page.goto(server.url)


def test_the_demo_learns_and_another_sites_page_can_do_nothing_to_it(browser, serve, tmp_path):
    demo = serve("--serve", command="demo")
    page = browser.new_page()
    page.goto(demo.url)
    expect(page.locator("#pulse")).to_contain_text(re.compile(r"Learning . version (?!1 )"))

    (tmp_path / "index.html").write_text("Another site")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        site.shutdown()
    attempt = "([url, options]) => fetch(url, options).then((r) => r.text(), () => 'blocked')"
    assert page.evaluate(attempt, [f"{demo.url}/v1/status", {}]) == "blocked"
    page.evaluate(attempt, [f"{demo.url}/v1/models/1/pin", {"method": "POST", "mode": "no-cors"}])
    assert not demo.get("/v1/models")["pinned"]
    assert 'status="403"} 2.0' in demo.http.get("/metrics").text
    assert demo.stop() == 0
