"""In Chromium: the console's view of connectors, and another site's page calling Perspective."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from .servers import Answer, Loopback

HOSTILE = '<img src="x" onerror="window.hacked=1">'


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


def test_the_console_shows_each_connectors_state_and_lag(page, front):
    beat = {"platform": "matrix", "mode": "flag", "backfilling": False, "counts": {"post": 1200}}
    front.service.post("/v1/heartbeats", beat | {"name": "chat.example", "lag_seconds": 7200})
    front.service.post("/v1/heartbeats", beat | {"name": HOSTILE, "problem": HOSTILE})
    with front.service.database.write() as connection:
        connection.exec_driver_sql("UPDATE connectors SET heard = 0 WHERE name LIKE '<%'")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{front.url}/#key={front.service.key}")
    page.get_by_role("link", name="Connectors").click()
    cards = page.locator(".connector")
    expect(cards).to_contain_text([f"{HOSTILE}Silent", "Following"])
    expect(cards.last).to_contain_text("Behind by2 hrPosts1,200")
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 375]
    page.get_by_role("button", name="Forget").click()
    expect(cards).to_have_count(1)


def test_only_a_listed_sites_page_gets_a_score(page, front, in_process, trained):
    call = """(url) => fetch(url, {
        method: "POST",
        headers: {"Content-Type": "application/json"},
        body: '{comment: {text: "hi"}, requestedAttributes: {TOXICITY: {}}}',
    }).then((answer) => answer.status, () => "blocked")"""
    with closing(Loopback()) as listed, closing(Loopback()) as other:
        front.service = in_process(trained, origins=(listed.url,))
        for site, expected in [(listed, 200), (other, "blocked")]:
            site.fault = lambda request: Answer(200, b"A site", [("Content-Type", "text/html")])
            page.goto(site.url)
            assert page.evaluate(call, f"{front.url}/v1alpha1/comments:analyze") == expected
