import numpy as np
import pytest

import fopu
from fopu._audit.reviewing.sample import priority_sample


def width(figure):
    return figure.high - figure.low


def test_the_recorded_chances_give_unbiased_totals():
    priorities = np.geomspace(0.01, 30, 40)
    weights = np.zeros(40)
    batches = [(part, part) for part in np.split(priorities, [25])]
    for seed in range(3000):
        rows, chances, contents = map(
            np.array, zip(*priority_sample(batches, 12, seed), strict=True)
        )
        assert len(set(rows)) == 12
        assert (contents == priorities[rows]).all()
        weights[rows] += 1 / chances / 3000
    np.testing.assert_allclose(weights[20:], 1, atol=0.15)
    assert weights[:20].mean() == pytest.approx(1, abs=0.15)


def test_a_review_narrows_the_gap_even_when_half_done(world):
    rows = world(shift=1)
    before, half, whole = (
        found.groups["in"].gaps["fpr"]
        for found in (rows.audit(), rows.reviewed(200, answered=100), rows.reviewed(200))
    )
    assert width(whole) < width(half) < width(before)
    assert width(whole) < 0.05
    assert whole.estimate == pytest.approx(rows.true_gap("fpr"), abs=0.03)


def test_a_review_finds_harmless_rows_that_hide_among_the_top_scores(world):
    rows, rng = world(), np.random.default_rng(2)
    mistaken = rows.member & ~rows.label & (rng.random(len(rows.label)) < 0.3)
    rows.scores[mistaken] = rng.choice(rows.scores[rows.label], mistaken.sum())
    before = rows.audit()
    assert before.groups["in"].verdict != "no gap"
    assert "uneven reports" in [notice.kind for notice in before.notices]
    after = rows.reviewed(300).groups["in"]
    assert after.verdict == "gap"
    assert after.gaps["fpr"].estimate == pytest.approx(rows.true_gap("fpr"), abs=0.04)


def test_a_review_makes_an_audit_possible_with_no_reports(world):
    rows = world(shift=1)
    rows.reported[:] = False
    found = rows.reviewed(600)
    gap = found.groups["in"].gaps["fpr"]
    assert gap.estimate == pytest.approx(rows.true_gap("fpr"), abs=0.05)
    assert found.overall["report_rate"].estimate is None


def test_rows_with_a_label_or_no_score_are_not_drawn(world):
    rows = world(300)
    rows.scores[:100] = np.nan
    labels = np.where(np.arange(300) >= 200, rows.label, np.nan)
    assert sorted(each[:2] for each in rows.draw(500, labels)) == [
        (row, 1) for row in range(100, 200)
    ]


def test_auditing_the_reviewed_rows_alone_warns():
    with pytest.warns(fopu.FopuWarning, match="uneven sample"):
        fopu.audit(scores=[0.9, 0.1], labels=[1, 0], review_chances=[0.5, 0.01])
