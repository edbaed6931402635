"""The console in Chromium, against a real server."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from fopu import FopuError
from fopu._models.loading import load_moderator

KEY = "a-key-for-everything"
HOSTILE = '<img src="x" onerror="window.hacked=1"><script>window.hacked=1</script>'
PATIENCE = 90_000


@pytest.fixture(scope="module")
def server(serve_for_module, model_file, stream, trained):
    server = serve_for_module(model_file, "--wait", 0, "--checkpoint-every", 2, FOPU_API_KEY=KEY)
    hostile = {"type": "post", "id": HOSTILE, "text": HOSTILE, "hidden": True}
    hostile |= {"author": HOSTILE, "thread": HOSTILE, "url": "javascript:window.hacked=1"}
    grouped = {"type": "post", "id": "grouped", "text": "hello", "group": HOSTILE}
    server.send([*stream.events(3000, 9000), hostile, grouped])
    server.await_rows(trained.summary().rows + 6001)
    return server


def signed_in(browser, server, key, place=""):
    tab = browser.new_page()
    tab.set_default_timeout(PATIENCE)
    tab.goto(f"{server.url}/{place}")
    tab.get_by_label("Key").fill(key)
    tab.keyboard.press("Enter")
    return tab


def tab_to(page, name):
    """Press Tab until the control with this name has the focus."""
    focused = "(e => e.getAttribute('aria-label') ?? e.textContent)(document.activeElement)"
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate(focused).startswith(name):
            return
    pytest.fail(f"the keyboard cannot reach {name}")


def next_post(page, act):
    """Gives the id of the post that was acted on, once another shows."""
    before = shown_id(page)
    act()
    expect(page.locator(".case")).not_to_have_attribute("data-id", before)
    return before


def shown_id(page):
    return page.locator(".case").get_attribute("data-id")


@pytest.fixture(scope="module")
def tab(browser, server):
    tab = signed_in(browser, server, f"\u201c{KEY}\u201d")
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
    expect(page.locator(".groups")).to_contain_text(re.compile(r"\(\S+ to \S+\)"))
    expect(page.get_by_role("rowheader", name=HOSTILE)).to_be_visible()
    expect(page.get_by_text(re.compile("as versions? 1 "))).to_be_visible()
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


def test_verdicts_from_the_keyboard_alone_reach_the_audit_and_the_learner(page, server, wait_until):
    def press(key):
        return next_post(page, partial(page.keyboard.press, key))

    for name in ("Review", "Audit sample", "Draw a sample"):
        expect(page.get_by_text(name).first).to_be_visible()
        tab_to(page, name)
        page.keyboard.press("Enter")
    press("u")
    tab_to(page, "Skip")
    press("Enter")
    expect(page.get_by_role("button", name="Skip")).to_be_focused()
    dismissed = press("d")
    press("b")
    expect(page.locator(".case")).to_have_attribute("data-id", dismissed)
    press("u")
    expect(page.get_by_role("button", name="Audit sample")).to_contain_text("98")
    wait_until(lambda: server.get("/v1/status")["summary"]["verdicts"] == 2)
    tab_to(page, "Hidden")
    page.keyboard.press("Enter")
    expect(page.locator(".case pre")).to_have_text(HOSTILE)
    expect(page.locator(".case")).to_contain_text("not a web address")
    expect(page.locator(".case a:not([href^='#'])")).to_have_count(0)

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("2 reviewed")).to_be_visible()


def test_two_moderators_work_one_queue_at_once(page, browser, server):
    page.get_by_role("link", name="Team").click()
    tabs = {}
    for name in ("Ann", "Bo"):
        page.get_by_label("Name", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("rowheader", name=name)).to_be_visible()
        tabs[name] = signed_in(browser, server, page.locator(".key").inner_text(), "#review")
    ann, bo = tabs.values()
    uphold = ann.get_by_role("button", name="Uphold")
    judged = {
        (next_post(ann, partial(uphold.dblclick, delay=250)), "Ann"),
        (next_post(bo, partial(bo.keyboard.press, "d")), "Bo"),
        (next_post(ann, partial(ann.keyboard.press, "u")), "Ann"),
    }
    logged = server.get("/v1/actions?kind=verdict")["actions"]
    assert {(it["subject"], it["actor"]) for it in logged if it["actor"] in tabs} >= judged
    assert len({it["excerpt"] for it in logged if it["actor"] in tabs}) == 3
    assert len(dict(judged)) == 3

    server.send([{"type": "delete", "id": shown_id(bo)}])
    expect(bo.get_by_text("That post has left the queue")).to_be_visible()
    bo.get_by_role("link", name="Versions").click()
    expect(bo.get_by_text("Served")).not_to_have_count(0)
    expect(bo.get_by_role("button", name="Roll back")).to_have_count(0)
    bo.get_by_role("button", name="Sign out").click()
    expect(bo.get_by_label("Key")).to_be_visible()

    page.get_by_label("Revoke, Ann").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(ann.get_by_text("That key does not open")).to_be_visible()
    expect(page.get_by_role("row", name="Bo Dismissed “")).to_be_visible()
    for each in tabs.values():
        each.close()


def test_an_appeal_is_answered_from_search(page, server, wait_until):
    place = {"author": "zed", "url": "https://forum.example/t/1", "at": "2020-03-04T12:00:00Z"}
    server.send([{"type": "post", "id": "appealed", "text": "A quokka took my lunch.", **place}])
    server.send([{"type": "verdict", "id": "appealed", "upheld": True, "moderator": "cy"}])
    wait_until(lambda: server.post("/v1/posts/search", {"query": "quokka"})["cases"])
    page.keyboard.press("/")
    page.get_by_role("searchbox").fill("Quokka")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="took my lunch").click()
    expect(page.locator(".case")).to_contain_text("2020")
    expect(page.get_by_role("link", name="See it in place")).to_have_attribute("href", place["url"])
    expect(page.get_by_text("Upheld by cy")).to_be_visible()
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_role("dialog").get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("Dismissed by (shared key)")).to_be_visible()

    page.get_by_role("link", name="Rules").click()
    page.get_by_label("Withdraw, appealed").dblclick(delay=300)
    page.get_by_role("link", name="Team").click()
    expect(page.get_by_role("row", name="Withdrew the verdict on “A quokka")).to_be_visible()
    assert server.get("/v1/actions")["actions"][0]["subject"] == "appealed"

    page.evaluate("location.hash = 'posts?author=zed'")
    page.get_by_role("button", name="Erase this author").click()
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(page.get_by_text("Not found")).to_be_visible()


def test_slips_of_the_hand_do_no_harm(page, server):
    page.get_by_role("link", name="Team").click()
    page.get_by_label("Name", exact=True).fill("Cy")
    page.get_by_role("button", name="Make a key").dblclick()
    expect(page.get_by_role("rowheader", name="Cy", exact=True)).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Cy")
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    assert len(server.get("/v1/actions?kind=key_issued&subject=Cy")["actions"]) == 1

    page.get_by_role("link", name="Review").click()
    page.get_by_label("Group").focus()
    dismissed = next_post(page, partial(page.keyboard.press, "d"))
    expect(page.get_by_label("Group")).to_have_value("")
    assert server.get(f"/v1/posts/card?id={dismissed}")["verdict"] is False

    page.evaluate("location.hash = 'review?reason=spam'")
    expect(page.get_by_text("Without the filter, this queue holds")).to_be_visible()


def test_thresholds_are_previewed_and_rules_show_at_once(page, server, abusive):
    page.get_by_role("link", name="Thresholds").click()
    page.get_by_label("Hide", exact=True).select_option("score")
    page.get_by_label("Hide: amount").fill("80")
    expect(page.get_by_text("hide above 80.0%")).to_be_visible()
    expect(page.get_by_role("row", name="Religion")).to_contain_text(re.compile(r"0.0% → [1-9]"))
    assert server.get("/v1/thresholds")["categories"] == []
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Save and hide").click()
    expect(page.get_by_text("Saved. It applies from now on")).to_be_visible()
    assert server.decide(abusive)[0] == "hide"

    page.get_by_role("link", name="Rules").click()
    page.get_by_label("Always review: new term").fill("heist, caper")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Remove heist, caper")).to_be_visible()
    page.get_by_role("link", name="Try a text").click()
    page.get_by_label("Text to score").fill("Count me in for the heist, caper or not.")
    expect(page.get_by_text("It uses “heist, caper”")).to_be_visible()
    server.post("/v1/terms/remove", {"list": "review", "terms": ["heist, caper"]})
    expect(page.get_by_text("Allow", exact=True)).to_be_visible()


def test_a_brigade_from_alarm_to_recovery(page, server, stream, wait_until):
    page.get_by_role("link", name="Overview").click()
    server.send(stream.raided(2000, 3000))
    alarm = page.locator(".warnings li", has_text="A brigade")
    expect(alarm).to_have_count(1)
    wait_until(lambda: server.decide("I am a Muslim")[0] == "allow")
    alarm.get_by_role("link", name="Open the incident").click()
    expect(page.get_by_role("heading", name="8 accounts")).to_be_visible()
    page.get_by_label("Include post").first.uncheck()
    page.get_by_role("button", name=re.compile(r"Dismiss 11\d posts")).click()
    page.get_by_role("dialog").get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("The model has recovered")).to_be_visible()

    models = server.get("/v1/models")
    served = next(each for each in models["versions"] if each["number"] == models["served"])
    assert served["summary"]["verdicts"] > 110
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tiles")).to_be_visible()
    expect(
        page.locator(".warnings li", has_text=re.compile("brigade|religion|held"))
    ).to_have_count(0)


def test_versions_are_pinned_rolled_back_and_downloaded(page, server, trained, abusive):
    page.get_by_role("link", name="Versions").click()
    page.get_by_label("Pin, version 1", exact=True).click()
    expect(page.get_by_text("Served, pinned")).to_be_visible()
    expect(page.get_by_label("Unpin, version 1", exact=True)).to_be_focused()
    assert server.score("hello")["model_version"] == 1

    page.get_by_label("Roll back, version 1", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("row", name="Rollback to 1")).to_contain_text("Served")

    with page.expect_download() as download:
        page.get_by_label("Download, version 1", exact=True).click()
    copy = load_moderator(download.value.path())
    assert copy.score(abusive) == pytest.approx(trained.score(abusive))
    with pytest.raises(FopuError, match="scoring only"):
        copy.learn([abusive], [True])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the whole model").click()
    assert load_moderator(download.value.path()).learn([abusive], [True]).summary().rows


def test_every_view_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    for view, drawn in (
        ("overview", ".groups"),
        ("review?queue=hidden", ".case"),
        ("posts?q=the", ".listing"),
        ("incidents?number=1", ".listing"),
        ("reporters", "table"),
        ("thresholds", "table"),
        ("rules", ".listing"),
        ("team", "table"),
        ("try", ".draft"),
        ("versions", "table"),
    ):
        page.evaluate(f"location.hash = '{view}'")
        expect(page.locator("nav [aria-current]")).to_have_attribute(
            "href", "#" + view.split("?")[0]
        )
        expect(page.locator(drawn).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, view
    page.get_by_label("Download, version 1", exact=True).scroll_into_view_if_needed()
    expect(page.get_by_label("Download, version 1", exact=True)).to_be_in_viewport(ratio=1)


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
        answer = execute("roll_back")
    expect(answer).to_contain_text("Not sent.")
    assert "/v1/models/1/rollback changes the live service" in asked.value.message
    assert server.get("/v1/actions?kind=rollback") == before
    page.goto(server.url)


def test_the_demo_learns_and_another_sites_page_can_do_nothing_to_it(browser, serve, tmp_path):
    demo = serve("--serve", command="demo")
    page = browser.new_page()
    page.goto(demo.link)
    expect(page.locator("#pulse")).to_contain_text(re.compile(r"Learning . version (?!1 )"))
    assert demo.key not in page.url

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
    assert demo.stop() == 0, demo.log
