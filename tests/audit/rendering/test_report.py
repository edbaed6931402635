import re
from dataclasses import replace
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fopu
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
def comparison():
    rng, size = np.random.default_rng(0), 8000
    member = rng.random(size) < 0.2
    label = rng.random(size) < 0.2
    common = {
        "reported": label & (rng.random(size) < 0.5),
        "groups": np.where(member, GROUP, "out"),
        "texts": [f"post {row} {MARKUP}" for row in range(size)],
        "dates": np.datetime64("2024-01-01") + np.arange(size) // 100,
    }
    margins = rng.normal(np.where(label, 1, -2))
    names = f"old {MARKUP}", "new"
    found = fopu.compare(margins + 1.5 * member, margins, thresholds=(0, 0), names=names, **common)
    probes = [Probe(MARKUP, GROUP, 12, 3, 5, 1, 0)]
    found.audits[names[0]] = replace(found.audits[names[0]], probes=probes)
    return found


@pytest.fixture(scope="module")
def audits(comparison):
    return comparison.audits


@pytest.fixture(scope="module")
def browser(chromium, need):
    need(find_spec("playwright"), "needs Playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_START)


@pytest.fixture
def page(browser, comparison, tmp_path):
    path = tmp_path / "report.html"
    fopu.write_report(comparison, path, title=MARKUP, source=MARKUP)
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
    finding = page.locator("article", has_text=GROUP[:30]).locator(".finding").first
    words = " ".join(finding.inner_text().split())
    assert "False flags ! Gap" in words
    assert (
        f"harmless posts, {old.rates['fpr'].estimate:.1%} ({100 * old.rates['fpr'].low:.1f} to"
        in words
    )
    assert page.locator("h1").inner_text().startswith("“new” is better than “old")
    sections = page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert " ".join(sections) == (
        "changes models verdicts gaps overall thresholds sensitivity time probes examples "
        "assumptions figures"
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


@pytest.mark.parametrize("width", [320, 700, 1280])
def test_no_axis_labels_collide(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    axes = page.eval_on_selector_all(
        ".x-ticks",
        "all => all.map(axis => [...axis.children].map(it => it.getBoundingClientRect().toJSON()))",
    )
    assert len(axes) > 8
    for labels in axes:
        assert all(first["right"] < second["left"] for first, second in pairwise(labels))


def test_group_names_stay_in_view_when_a_table_scrolls(page):
    page.set_viewport_size({"width": 360, "height": 700})
    table = page.locator("#figures .scroll").first
    assert table.evaluate("it => { it.scrollLeft = 300; return it.scrollLeft }") > 100
    assert table.locator("tbody th").first.bounding_box()["x"] >= 0


def test_each_model_has_its_own_point_among_the_thresholds(page, audits):
    marks = page.locator("#thresholds figure").first.locator(".mark").all()
    left = page.locator("#thresholds .plot").first.bounding_box()["x"]
    old, new = (mark.bounding_box()["x"] - left for mark in marks)
    shares = [float(audit.overall["flag_rate"]) for audit in audits.values()]
    assert old / new == pytest.approx(shares[0] / shares[1], rel=0.02)


def test_each_model_has_its_own_counts(page_of):
    label = np.arange(400) % 4 == 0
    common = {"labels": label, "groups": ["a", "b"] * 200}
    with pytest.warns(fopu.FopuWarning, match="no score"):
        found = fopu.compare(label, np.where(np.arange(400) < 100, np.nan, label), **common)
    page = page_of(found)
    assert all(f"{posts} posts, 0 reported" in page for posts in (400, 300, 200, 150))


def test_examples_can_be_left_out(comparison, page_of):
    assert re.search(r"post \d+", page_of(comparison))
    assert not re.search(r"post \d+", page_of(comparison, examples=False))


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
@pytest.mark.parametrize(
    ("groups", "headline"),
    [
        (None, "no groups to compare"),
        (["a"] * 20, "Cannot tell whether"),
        (range(20), "Cannot tell whether"),
    ],
)
def test_a_report_with_nothing_measurable_says_so(page_of, groups, headline):
    found = fopu.audit(scores=np.linspace(0, 1, 20), reported=[0] * 20, groups=groups)
    text = page_of(found)
    assert headline in text
    assert "Only flag rates can be measured" in text
    assert not re.search(r"\b(None|nan)\b", text)


@given(st.lists(st.floats(-2, 2)), st.integers(2, 5))
def test_an_axis_holds_zero_and_every_value_in_a_few_ticks(shares, steps):
    axis = Axis.around(shares, steps=steps)
    assert all(axis.low - 1e-8 <= share <= axis.high + 1e-8 for share in [0, *shares])
    assert 2 <= len(axis.ticks) <= steps + 2
