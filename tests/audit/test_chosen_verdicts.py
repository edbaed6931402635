"""Verdicts that moderators chose to give are no sample."""

import json

import numpy as np
import pandas as pd
import pytest

SCORED = ("--score", "score", "--threshold", 0.5, "--group-column", "side")


def holds(figure, truth, within):
    return figure.low <= truth <= figure.high and abs(figure.estimate - truth) < within


@pytest.fixture(scope="module")
def rows(world):
    return world(12_000)


@pytest.mark.parametrize("named", [(), ("--label", "verdict")], ids=["found", "named"])
def test_a_column_of_removals_leaves_the_share_of_abuse(rows, run_cli, tmp_path, named):
    removed = rows.label & (np.random.default_rng(1).random(12_000) < 0.4)
    table = {"score": rows.scores, "reported": rows.reported, "side": rows.side}
    file = tmp_path / "rows.csv"
    pd.DataFrame(table | {"verdict": np.where(removed, "upheld", "")}).to_csv(file, index=False)
    found = json.loads(run_cli("audit", file, *SCORED, *named, "--json", "-").out)
    assert found["overall"]["prevalence"]["estimate"] == pytest.approx(rows.label.mean(), abs=0.02)
    assert (found["labelled"], found["chosen"]) == (0, removed.sum())
    assert "judged by choice" in found["basis"]


def test_removals_serve_as_reports_where_nobody_reports(rows):
    found = rows.audit(reported=None, verdicts=np.where(rows.reported, 1, np.nan))
    assert holds(found.overall["prevalence"], rows.label.mean(), within=0.02)


def test_verdicts_on_the_models_own_queue_leave_its_recall(rows):
    flagged = rows.scores >= 0.5
    found = rows.audit(verdicts=np.where(rows.scores > 0.8, rows.label, np.nan))
    assert holds(found.overall["tpr"], flagged[rows.label].mean(), within=0.06)
    assert holds(found.overall["precision"], rows.label[flagged].mean(), within=0.06)


def test_dismissed_reports_count_as_none(world):
    rows = world(12_000, brigade=0.4)
    found = rows.audit(verdicts=np.where(rows.reported, rows.label, np.nan))
    assert "brigade" not in [notice.kind for notice in found.notices]
    assert holds(found.groups["in"].rates["prevalence"], rows.label[rows.member].mean(), 0.08)
