"""Tables in which no row is surely positive, and the columns hardly show the group."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

import fopu
from fopu import FOPUClassifier, FopuError, FopuWarning

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


def people(seed, ceiling=1.0, rows=12_000):
    """The group has a higher risk, through the one column that predicts anything."""
    random = np.random.default_rng(seed)
    member = random.random(rows) < 0.5
    X = random.normal(size=(rows, 3))
    X[:, 0] += member - 1
    label = random.random(rows) < ceiling / (1 + np.exp(-1.5 * X[:, 0]))
    reported = label & (random.random(rows) < 0.5)
    return SimpleNamespace(X=X, label=label, reported=reported, group=np.where(member, "b", "a"))


def gap(rows, flagged):
    inside = rows.group == "b"
    return sum(
        abs(flagged[kind & inside].mean() - flagged[kind & ~inside].mean())
        for kind in (rows.label, ~rows.label)
    )


@pytest.fixture(scope="module")
def model():
    rows = people(0)
    with pytest.warns(FopuWarning, match="A gap of about"):
        return FOPUClassifier().fit(rows.X, rows.reported, sensitive_features=rows.group)


def test_a_gap_that_stays_is_told_with_its_size(model):
    unseen = people(1)
    (notice,) = (it for it in model.summary().notices if it.kind == "gap_stays")
    told = float(notice.message.split()[4])
    assert told == pytest.approx(gap(unseen, model.predict(unseen.X)), abs=0.12)


def test_known_groups_close_the_gap_also_after_saving(model, tmp_path):
    unseen = people(1)
    flagged = model.predict(unseen.X, sensitive_features=unseen.group)
    assert gap(unseen, flagged) < 0.12 < 0.25 < gap(unseen, model.predict(unseen.X))
    assert matthews_corrcoef(unseen.label, flagged) > 0.35
    model.save(tmp_path / "model.fopu")
    again = fopu.load(tmp_path / "model.fopu")
    assert np.array_equal(again.predict(unseen.X, sensitive_features=unseen.group), flagged)


def test_groups_that_are_all_new_are_refused(model):
    with pytest.raises(FopuError, match="has not met the group 'c'"):
        model.predict(np.zeros((2, 3)), sensitive_features=["c", "d"])


def test_with_fairness_off_the_groups_change_nothing():
    rows = people(0, rows=3000)
    model = FOPUClassifier(fairness="none")
    model.fit(rows.X, rows.reported, sensitive_features=rows.group)
    assert (model.predict(rows.X, sensitive_features=rows.group) == model.predict(rows.X)).all()


def test_the_likeliest_rows_are_picked_where_none_is_more_likely_than_not():
    rows, unseen = people(0, ceiling=0.2), people(1, ceiling=0.2)
    model = FOPUClassifier(report_rate=0.5).fit(rows.X, rows.reported)
    assert np.quantile(model.predict_proba(unseen.X)[:, 1], 0.99) < 0.5
    assert matthews_corrcoef(unseen.label, model.predict(unseen.X)) > 0.12


def test_probabilities_that_may_read_too_high_are_told_of():
    rows = people(0, ceiling=0.2)
    with pytest.warns(FopuWarning, match="no row is surely positive"):
        FOPUClassifier().fit(rows.X, rows.reported)


def test_the_range_of_the_prevalence_holds_the_truth_and_reviews_narrow_it():
    rows = people(0, ceiling=0.2)
    drawn = np.random.default_rng(1).random(len(rows.X)) < 0.05
    reviews = {"verdicts": np.where(drawn, rows.label, np.nan), "review_chances": 0.05 * drawn}
    alone, reviewed = (
        FOPUClassifier().fit(rows.X, rows.reported, **news).summary().ranges.prevalence
        for news in ({}, reviews)
    )
    for low, high in (alone, reviewed):
        assert low < rows.label.mean() < high
    assert np.ptp(reviewed) < np.ptp(alone) / 3
