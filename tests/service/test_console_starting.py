"""A community's first minutes in the console: in Chromium, on a service that starts empty."""

import pytest
from playwright.sync_api import expect

HOSTILE = '<img src="x" onerror="window.hacked=1">'
SEXIST = "Women are too dumb to vote."


@pytest.fixture(scope="module")
def server(serve_for_module, stream):
    server = serve_for_module("--wait", 0, "--checkpoint-every", 1)
    server.send(stream.posts(0, 20))
    server.await_rows(20)
    return server


@pytest.fixture
def page(browser, server):
    page, errors = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.link)
    yield page
    assert (errors, page.evaluate("window.hacked")) == ([], None)
    page.close()


def test_teaching_goes_on_from_one_round_of_picks_to_the_next(page, server, wait_until):
    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Teach").click()
    page.get_by_role("button", name="Pick posts").click()
    case, asked = page.locator(".case"), []
    for key in "uddd" * 3:
        asked.append(case.get_attribute("data-id"))
        page.keyboard.press(key)
        expect(page.locator(f".case[data-id='{asked[-1]}']")).to_have_count(0)
    assert len(set(asked)) == 12
    wait_until(lambda: server.get("/v1/status")["summary"]["verdicts"] == 12)


def test_a_guideline_is_tried_and_saved_and_makes_it_ready(page, server, from_the_hub):
    from_the_hub(guidelines={"sexism": "No sexism."})
    server.send([{"type": "post", "id": "sexist", "text": SEXIST}])
    expect(page.locator("#pulse")).to_contain_text("Not ready")
    page.get_by_role("link", name="Try a text").click()
    page.get_by_label("Text to score").fill(SEXIST)
    expect(page.get_by_text("The model is not ready", exact=True)).to_be_visible()
    page.get_by_role("link", name="Write a guideline").click()

    card, sentence = page.locator(".guidelines"), page.get_by_label("The guideline's sentence")
    page.get_by_label("The guideline's name").fill("sexism")
    sentence.fill(HOSTILE)
    sentence.press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("Describe a post that breaks it")
    expect(card.get_by_role("button", name="Save guideline")).to_have_count(0)
    sentence.fill("No sexism.")
    sentence.press("Enter")
    expect(card).to_contain_text("of the last 21 posts")
    expect(card.locator(".listing")).to_contain_text(SEXIST)
    card.get_by_role("button", name="Save guideline").click()
    expect(card.get_by_label("Remove, sexism")).to_be_visible()
    expect(page.locator("#pulse")).to_contain_text("Learning")

    page.get_by_role("link", name="Review").click()
    expect(page.locator(".case", has_text=SEXIST)).to_contain_text("sexism")
