import numpy as np
import pytest

import fopu
from fopu._audit.reviewing.plan import choose_reviews
from fopu._audit.reviewing.sample import PrioritySample
from fopu._core.window.records import Records


def reviewed(rows, size, answered=None):
    records = Records.of(len(rows.label), rows.reported)
    drawn, chances = choose_reviews(rows.scores, records, {"in": rows.member}, size)
    labels, all_chances = np.full((2, len(rows.label)), np.nan)
    labels[drawn[:answered]], all_chances[drawn] = rows.label[drawn[:answered]], chances
    return {"labels": labels, "review_chances": all_chances}


def width(figure):
    return figure.high - figure.low


def test_the_recorded_chances_give_unbiased_totals():
    priorities = np.geomspace(0.01, 30, 40)
    weights = np.zeros(40)
    for seed in range(3000):
        sample = PrioritySample(12, seed)
        for start in (0, 25):
            sample.offer(priorities[start : start + 25], lambda rows, start=start: rows + start)
        rows, chances = sample.drawn()
        assert len(set(rows)) == 12
        weights[rows] += 1 / chances / 3000
    np.testing.assert_allclose(weights[20:], 1, atol=0.15)
    assert weights[:20].mean() == pytest.approx(1, abs=0.15)


def test_a_review_narrows_the_gap_even_when_half_done(world):
    rows = world(shift=1)
    before, half, whole = (
        rows.audit(**review).groups["in"].gaps["fpr"]
        for review in ({}, reviewed(rows, 200, answered=100), reviewed(rows, 200))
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
    after = rows.audit(**reviewed(rows, 300)).groups["in"]
    assert after.verdict == "gap"
    assert after.gaps["fpr"].estimate == pytest.approx(rows.true_gap("fpr"), abs=0.04)


def test_a_review_makes_an_audit_possible_with_no_reports(world):
    rows = world(shift=1)
    rows.reported[:] = False
    found = rows.audit(**reviewed(rows, 600))
    gap = found.groups["in"].gaps["fpr"]
    assert gap.estimate == pytest.approx(rows.true_gap("fpr"), abs=0.05)
    assert found.overall["report_rate"].estimate is None


def test_rows_with_a_label_or_no_score_are_not_drawn(world):
    rows = world(300)
    rows.scores[:100] = np.nan
    labels = np.where(np.arange(300) >= 200, rows.label, np.nan)
    records = Records.of(300, rows.reported, verdicts=labels)
    drawn, chances = choose_reviews(rows.scores, records, {}, 500)
    assert sorted(drawn) == list(range(100, 200))
    assert (chances == 1).all()


def test_auditing_the_reviewed_rows_alone_warns():
    with pytest.warns(fopu.FopuWarning, match="uneven sample"):
        fopu.audit(scores=[0.9, 0.1], labels=[1, 0], review_chances=[0.5, 0.01])
