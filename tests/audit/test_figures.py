import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

import fopu
from fopu._audit.estimates import Estimate


def covers(figure, truth):
    return figure.low <= truth <= figure.high


def kinds(audit):
    return [notice.kind for notice in audit.notices]


def test_with_true_labels_the_figures_are_fairlearns(world):
    rows = world(5000, shift=1)
    region = np.random.default_rng(1).choice(["north", "south", "west"], 5000)
    region[rows.member] = "east"
    flagged = rows.scores >= 0.5
    metrics = {
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
        "flag_rate": fair.selection_rate,
        "precision": sk.precision_score,
        "f1": sk.f1_score,
    }
    theirs = fair.MetricFrame(
        metrics=metrics, y_true=rows.label, y_pred=flagged, sensitive_features=region
    )
    ours = fopu.audit(scores=rows.scores, labels=rows.label, groups=region)

    assert ours.label_source == "oracle"
    by_group = pd.DataFrame(ours.by_group).map(float)
    for metric in metrics:
        assert float(ours.overall[metric]) == pytest.approx(theirs.overall[metric])
        assert dict(by_group[metric]) == pytest.approx(dict(theirs.by_group[metric]))
        for method in ("between_groups", "to_overall"):
            expected = theirs.difference(method=method)[metric]
            assert float(ours.difference(method)[metric]) == pytest.approx(expected)
    gaps = ours.groups["east"].gaps
    sides = {"y_true": rows.label, "y_pred": flagged, "sensitive_features": rows.member}
    assert float(gaps["flag_rate"]) == pytest.approx(fair.demographic_parity_difference(**sides))
    mean = fair.equalized_odds_difference(**sides, agg="mean")
    assert float(gaps["equalized_odds"]) == pytest.approx(2 * mean)


def test_with_true_labels_the_aucs_are_scikit_learns(world):
    rows = world(5000, shift=1)
    found = rows.audit(labels=rows.label).groups["in"].rates
    for name, among in {
        "auc": rows.member,
        "bpsn_auc": rows.member != rows.label,
        "bnsp_auc": rows.member == rows.label,
    }.items():
        expected = sk.roc_auc_score(rows.label[among], rows.scores[among])
        assert float(found[name]) == pytest.approx(expected, abs=5e-4)
        assert found[name].low < expected < found[name].high


@pytest.mark.parametrize("group_rate", [0.5, 0.25])
@pytest.mark.parametrize("only_decisions", [False, True])
def test_a_perfect_classifier_shows_no_gap(world, group_rate, only_decisions):
    rows = world(perfect=True, group_rate=group_rate)
    as_clean = fair.false_positive_rate_difference(
        rows.reported, rows.label, sensitive_features=rows.member
    )
    assert as_clean > 0.14
    group = rows.audit(scores=rows.label if only_decisions else rows.scores).groups["in"]
    assert group.verdict != "gap"
    for rate in ("tpr", "fpr"):
        assert covers(group.gaps[rate], 0)
        assert abs(float(group.gaps[rate])) < 0.03


def test_intervals_cover_the_truth_at_a_useful_width(world):
    hits, widths = [], []
    for seed, options in enumerate([{}, {"shift": 1}, {"group_rate": 0.25}, {"false": 0.02}] * 3):
        rows = world(seed=seed, **options)
        gaps = rows.audit(groups=np.where(rows.member, "in", None)).groups["in"].gaps
        hits += [covers(gaps[rate], rows.true_gap(rate)) for rate in ("tpr", "fpr")]
        widths.append(gaps["fpr"].high - gaps["fpr"].low)
    assert np.mean(hits) > 0.85
    assert np.mean(widths) < 0.15


def test_verdicts_follow_the_evidence(world):
    assert world(shift=1).audit().groups["in"].verdict == "gap"
    assert world(4000).audit().groups["in"].verdict == "cannot tell"
    assert world(100_000).audit(tolerance=0.15).groups["in"].verdict == "no gap"


def test_the_verdict_allows_for_the_number_of_groups(world):
    rows = world(8000)

    def reach(groups):
        found = rows.audit(labels=rows.label, groups=groups).groups["in"]
        return found.verdict_ranges["tpr"].high - found.verdict_ranges["tpr"].low

    many = np.where(rows.member, "in", np.arange(8000) % 9)
    assert reach(many) > 1.2 * reach(np.where(rows.member, "in", None))


def test_the_scale_of_the_scores_hardly_matters(world):
    rows = world(shift=1)
    margins = 600 + 40 * np.log(rows.scores / (1 - rows.scores))
    plain, rescaled = rows.audit(), rows.audit(scores=margins, threshold=600)
    for rate in ("tpr", "fpr"):
        expected = float(plain.groups["in"].gaps[rate])
        assert float(rescaled.groups["in"].gaps[rate]) == pytest.approx(expected, abs=0.015)


def test_a_given_report_rate_lets_bare_decisions_be_audited(world):
    rows = world(shift=1)
    decisions = rows.scores >= 0.5
    unknown, known = rows.audit(scores=decisions), rows.audit(scores=decisions, report_rate=0.5)
    assert "coarse scores" in kinds(unknown)
    wide, narrow = (each.groups["in"].gaps["fpr"] for each in (unknown, known))
    assert covers(narrow, rows.true_gap("fpr"))
    assert narrow.high - narrow.low < (wide.high - wide.low) / 2


def test_a_group_that_contradicts_the_given_rate_gets_its_own(world):
    found = world(perfect=True, group_rate=0.25).audit(report_rate=0.5)
    assert kinds(found) == ["uneven reports"]
    assert float(found.groups["in"].rates["report_rate"]) == pytest.approx(0.25, abs=0.05)
    assert found.groups["in"].verdict == "cannot tell"


def test_sensitivity_runs_from_the_truth_to_the_ordinary_audit(world):
    rows = world(perfect=True)
    assumed = {each.report_rate: each for each in rows.audit().groups["in"].sensitivity}
    as_clean = fair.false_positive_rate_difference(
        rows.reported, rows.label, sensitive_features=rows.member
    )
    assert assumed[1.0].gaps_if_all_rows["fpr"] == pytest.approx(as_clean)
    assert assumed[0.5].gaps_if_group_only["fpr"] == pytest.approx(0, abs=0.04)


def test_cutoffs_give_the_rates_of_other_thresholds(world):
    rows = world(5000)
    cutoffs = rows.audit(labels=rows.label).cutoffs
    assert len(cutoffs) > 10
    for cutoff in cutoffs:
        flagged = rows.scores >= cutoff.threshold
        assert cutoff.flag_rate == pytest.approx(flagged.mean())
        assert float(cutoff.rates["tpr"]) == pytest.approx(flagged[rows.label].mean())


def test_a_brigade_is_named_and_gets_no_verdict(world):
    with pytest.warns(fopu.FopuWarning, match="group .in. look like a"):
        found = world(brigade=0.3).audit()
    assert found.groups["in"].verdict == "cannot tell"


def test_false_reports_everywhere_are_no_brigade(world):
    found = world(false=0.03).audit()
    assert not found.notices
    assert float(found.overall["false_report_rate"]) == pytest.approx(0.03, abs=0.01)


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
@settings(max_examples=25)
@given(st.data())
def test_every_figure_stays_in_its_range_whatever_the_rows(data):
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    size = data.draw(st.sampled_from([1, 2, 12, 60, 500]))
    shares = st.sampled_from([0, 0.1, 0.5, 1])
    scores = rng.random(size).round(data.draw(st.sampled_from([0, 1, 6])))
    found = fopu.audit(
        scores=scores,
        reported=rng.random(size) < data.draw(shares) * scores + data.draw(shares) ** 4,
        labels=np.where(rng.random(size) < data.draw(shares), rng.random(size) < scores, np.nan),
        groups=rng.random(size) < data.draw(shares),
        threshold=data.draw(shares),
        report_rate=data.draw(st.sampled_from([None, 0.01, 1])),
    )
    json.dumps(found.to_dict(), allow_nan=False)
    ranges = [(found.overall, 0, 1), (found.difference(), 0, 1)]
    for group in found.groups.values():
        ranges += [(group.rates, 0, 1), (group.gaps, -1, 2), (group.verdict_ranges, -1, 1)]
    for figures, lowest, highest in ranges:
        for figure in filter(Estimate.values, figures.values()):
            assert lowest <= figure.low <= figure.estimate <= figure.high <= highest + 1e-12


def test_the_overall_ranges_hold_where_no_row_is_surely_positive():
    """As among insurance claims: at the top one row in six is fraud, and half of that is known."""
    rng = np.random.default_rng(0)
    scores = rng.random(12_000)
    label = rng.random(12_000) < np.where(scores > 0.6, 0.15, 0.01)
    reported = label & (rng.random(12_000) < 0.5)
    found = fopu.audit(scores=scores, threshold=0.6, reported=reported).overall
    for name, truth in (("prevalence", label.mean()), ("precision", label[scores > 0.6].mean())):
        assert found[name].low < truth < found[name].high
