import re
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fopu
from fopu._audit.rendering import render_html
from fopu._audit.rendering.charts import Axis
from fopu._audit.results import Probe

MARKUP = """"><script>window.ran = 1</script><img src=x onerror="window.ran = 1"></details>"""
GROUP = "<b id=injected>in</b>" + "w" * 70
QUIET_START = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def audits():
    rng, size = np.random.default_rng(0), 8000
    member = rng.random(size) < 0.2
    label = rng.random(size) < 0.2
    common = {
        "reported": label & (rng.random(size) < 0.5),
        "groups": np.where(member, GROUP, "out"),
        "texts": [f"post {row} {MARKUP}" for row in range(size)],
        "dates": np.datetime64("2024-01-01") + np.arange(size) // 100,
        "threshold": 0,
    }
    margins = rng.normal(np.where(label, 1, -2))
    biased = fopu.audit(scores=margins + 1.5 * member, **common)
    biased = replace(biased, probes=[Probe(MARKUP, GROUP, 12, 3, 5, 1, 0)])
    return {f"old {MARKUP}": biased, "new": fopu.audit(scores=margins, **common)}


@pytest.fixture(scope="module")
def browser(chromium, need):
    need(find_spec("playwright"), "needs Playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_START)


@pytest.fixture
def page(browser, audits, tmp_path):
    path = tmp_path / "report.html"
    fopu.write_report(audits, path, title=MARKUP, source=MARKUP)
    # The page's own policy would hide a failure to escape.
    page = browser.new_page(bypass_csp=True)
    page.set_default_timeout(20_000)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert requests == [path.as_uri()]


def test_users_markup_stays_text(page):
    page.locator("summary").first.click()
    assert page.evaluate("window.ran") is None
    assert page.locator("script, img, #injected").count() == 0
    assert MARKUP in page.locator("blockquote").first.inner_text()
    assert page.title() == MARKUP


def test_examples_are_hidden_until_opened_and_are_not_printed(page):
    example = page.locator("blockquote").first
    assert not example.is_visible()
    page.emulate_media(media="print")
    assert not page.locator("#examples").is_visible()
    assert page.locator("#figures table").first.is_visible()
    page.emulate_media(media="screen")
    page.locator("summary").first.press("Enter")
    assert example.is_visible()


def test_verdicts_come_first_in_words_with_the_audits_figures(page, audits):
    old = next(iter(audits.values())).groups[GROUP]
    rates = [round(1000 * figures["fpr"].estimate) for figures in (old.rates, old.other_rows)]
    finding = page.locator("article", has_text=GROUP[:30]).locator(".finding").first
    words = " ".join(finding.inner_text().split())
    assert "! Gap" in words
    assert "about {} are flagged; elsewhere {}.".format(*rates) in words
    sections = page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert " ".join(sections) == (
        "verdicts gaps overall thresholds sensitivity time probes examples assumptions figures"
    )


def test_a_gaps_dot_is_drawn_at_its_value(page, audits):
    track = page.locator(".tree", has_text=GROUP[:30]).first.locator(".track").first
    zone, dot = (track.locator(part).bounding_box() for part in (".tolerance", ".dot"))
    offset = dot["x"] + dot["width"] / 2 - zone["x"] - zone["width"] / 2
    gap = next(iter(audits.values())).groups[GROUP].gaps["fpr"].estimate
    assert offset / zone["width"] * 0.1 == pytest.approx(gap, abs=0.005)


@pytest.mark.parametrize("width", [320, 768, 1280])
def test_nothing_is_wider_than_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.locator("summary").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_examples_can_be_left_out(audits):
    assert re.search(r"post \d+", render_html(audits))
    assert not re.search(r"post \d+", render_html(audits, examples=False))


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
@pytest.mark.parametrize(
    ("groups", "headline"),
    [(None, "no groups to compare"), (["a"] * 20, "cannot tell"), (range(20), "cannot be ruled")],
)
def test_a_report_with_nothing_measurable_says_so(groups, headline):
    found = fopu.audit(scores=np.linspace(0, 1, 20), reported=[0] * 20, groups=groups)
    text = render_html(found)
    assert headline in text
    assert "Only flag rates can be measured" in text
    assert not re.search(r"\b(None|nan)\b", text)


@given(st.lists(st.floats(-2, 2)), st.integers(2, 5))
def test_an_axis_holds_zero_and_every_value_in_a_few_ticks(shares, steps):
    axis = Axis.around(shares, steps=steps)
    assert all(axis.low - 1e-8 <= share <= axis.high + 1e-8 for share in [0, *shares])
    assert 2 <= len(axis.ticks) <= steps + 2
