"""A model that broke for a while."""

import numpy as np
import pytest

import fopu
from fopu._audit.breaks import broken_stretches

USUAL = {"abuse": 0.1, "caught": 0.75, "wronged": 0.03, "reported": 0.5}
SILENT, FLOOD = {"caught": 0.02, "wronged": 0}, {"caught": 1, "wronged": 0.97}


def breaks(changes, posts=1000, seed=0, **usual):
    """In twelve periods, of which some differ from the usual."""
    rng, periods = np.random.default_rng(seed), np.zeros((12, 2, 3))
    for at, cells in enumerate(periods):
        rates = USUAL | usual | changes.get(at, {})
        label = rng.random(posts) < rates["abuse"]
        flagged = rng.random(posts) < np.where(label, rates["caught"], rates["wronged"])
        np.add.at(cells, (1 * flagged, 1 * (label & (rng.random(posts) < rates["reported"]))), 1)
    return sorted(each[:3] for each in broken_stretches(periods))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({4: SILENT}, [(4, 4, "missing")]),
        ({4: FLOOD}, [(4, 4, "flooding")]),
        ({4: {"caught": 0.95, "wronged": 0.35}}, [(4, 4, "flooding")]),
        ({4: {"caught": 0.1, "wronged": 0.1}}, [(4, 4, "astray")]),
        (dict.fromkeys(range(3, 12), SILENT), [(3, 11, "missing")]),
        (dict.fromkeys(range(3, 12), FLOOD), [(3, 11, "flooding")]),
        ({2: FLOOD, 8: SILENT, 9: SILENT}, [(2, 2, "flooding"), (8, 9, "missing")]),
        ({4: {"abuse": 0.5}}, []),
        ({4: {"abuse": 0.005}}, []),
        ({4: {"reported": 0.05}}, []),
    ],
)
def test_a_break_is_found_where_it_was_but_a_wave_or_a_lull_is_none(changes, expected):
    assert breaks(changes) == expected


def test_with_no_reports_the_flags_alone_show_a_break():
    assert breaks({4: SILENT}, reported=0) == [(4, 4, "silent")]
    assert breaks({4: FLOOD}, reported=0) == [(4, 4, "flooding")]


@pytest.mark.parametrize("posts", [10, 100, 3000])
def test_a_steady_model_raises_no_alarm(posts):
    assert not any(breaks({}, posts, seed) for seed in range(40))


def test_the_headline_and_the_page_show_the_month_even_among_many(world, page_of):
    rows = world(20_000)
    dates = np.datetime64("2022-01-01") + np.arange(20_000) * 1095 // 20_000
    rows.scores[dates.astype("datetime64[M]") == np.datetime64("2023-03")] *= 0.3
    with pytest.warns(fopu.FopuWarning, match="audit them apart"):
        found = rows.audit(dates=dates)
    assert found.headline.startswith(
        "The model stopped catching abuse in March 2023: it flagged 0.0% of the reported posts"
    )
    assert [it.start for it in found.periods if not it.reports_flagged.estimate] == ["2023-03-01"]
    page = page_of(found)
    assert page.index('<i class="shaded"') < page.index('id="verdicts"')
