"""Is the new model better than the old?"""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import fopu
from fopu._audit.rendering.terminal import print_audit


def blurred(scores, noise, seed=9):
    margins = np.log(scores / (1 - scores)) + np.random.default_rng(seed).normal(
        0, noise, len(scores)
    )
    return 1 / (1 + np.exp(-margins))


def covers(figure, truth):
    return figure.low <= truth <= figure.high


def compare(rows, old, new, **options):
    return fopu.compare(old, new, reported=rows.reported, groups=rows.side, **options)


def test_a_sharper_model_is_better_and_the_reverse_is_worse(world):
    rows = world()
    old = blurred(rows.scores, 1)
    found = compare(rows, old, rows.scores)
    assert found.verdict == "better"
    quality = found.same_share.overall["f1"]
    assert found.headline.startswith(
        "“new” is better than “old”: its overall quality rises from "
        f"{quality.old.estimate:.1%} to {quality.new.estimate:.1%}"
    )
    assert quality.old == found.own_thresholds.overall["f1"].old
    for contrast in (found.own_thresholds, found.same_share):
        flags = old >= 0.5, rows.scores >= contrast.thresholds[1]
        truth = f1_score(rows.label, flags[1]) - f1_score(rows.label, flags[0])
        assert covers(contrast.overall["f1"].difference, truth)
        assert contrast.disagreements == (flags[0] != flags[1]).sum()
    assert flags[1].sum() == pytest.approx(flags[0].sum(), rel=0.02)
    assert compare(rows, rows.scores, old).verdict == "worse"


def test_pairing_is_tighter_than_two_audits(world):
    rows = world()
    found = compare(rows, blurred(rows.scores, 0.3), rows.scores, report_rate=0.5)
    paired, alone = found.own_thresholds.overall["f1"].difference, found.audits["new"].overall["f1"]
    assert paired.high - paired.low < 0.7 * (alone.high - alone.low)


def test_a_model_that_hides_its_false_flags_among_its_top_scores_is_found_out(world):
    rows, rng = world(), np.random.default_rng(2)
    mistaken = rows.member & ~rows.label & (rng.random(len(rows.label)) < 0.3)
    unfair = np.where(mistaken, rng.choice(rows.scores[rows.label], len(mistaken)), rows.scores)
    found = compare(rows, rows.scores, unfair)
    assert found.verdict == "worse"
    change = found.own_thresholds.gaps["in"]["false_flags"]
    assert change.verdict == "worse"
    assert covers(change.difference, (unfair >= 0.5)[mistaken].mean() * 0.3)
    old, new = (float(audit.groups["in"].gaps["fpr"]) for audit in found.audits.values())
    assert new > old + 0.15


def test_a_model_is_no_fairer_for_flagging_less(world):
    rows = world(shift=1.5)
    found = compare(rows, rows.scores, rows.scores, thresholds=(0.5, 0.8))
    assert found.own_thresholds.gaps["in"]["false_flags"].verdict == "better"
    assert found.same_share.thresholds[1] == pytest.approx(0.5, abs=0.01)
    assert found.verdict == "cannot tell"


def test_a_sharper_but_less_fair_model_is_not_simply_better(world):
    fair, unfair = world(), world(shift=1.5)
    found = compare(fair, blurred(fair.scores, 1.5), unfair.scores, report_rate=0.5)
    assert (found.verdict, found.next_step) == ("cannot tell", None)
    assert "but the gap in false flags for “in” worsens" in found.headline


def test_a_gap_that_turns_against_a_group_is_worse(world):
    rows = world(8000, perfect=True)
    tenth = ~rows.label & (np.arange(8000) % 10 == 0)
    old, new = rows.label | (tenth & ~rows.member), rows.label | (tenth & rows.member)
    change = compare(rows, old, new, labels=rows.label).own_thresholds.gaps["in"]["false_flags"]
    assert float(change.new) == pytest.approx(-float(change.old), abs=0.03)
    assert change.verdict == "worse"


def test_scores_up_to_100_with_a_threshold_of_a_half_are_questioned(world):
    rows = world(3000)
    with pytest.warns(fopu.FopuWarning, match="run to about 9., but the threshold is 0.5"):
        found = compare(rows, rows.scores, 100 * rows.scores)
    assert not found.audits["old"].notices
    assert not rows.audit(scores=100 * rows.scores, flagged=rows.scores > 0.5).notices


def test_the_same_model_twice_is_called_that(world):
    rows = world(3000)
    found = compare(rows, rows.scores, rows.scores)
    assert (found.headline, found.next_step) == ("The two models flag the very same posts.", None)


def test_bare_decisions_keep_their_own_threshold(world):
    rows = world(6000)
    found = compare(rows, blurred(rows.scores, 2), rows.scores >= 0.5)
    assert (found.same_share, found.verdict) == (None, "better")


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
def test_without_evidence_only_the_flags_are_compared():
    scores = np.linspace(0, 1, 50)
    found = fopu.compare(scores, scores**2, reported=[0] * 50, groups=["a", "b"] * 25)
    measured = [name for name, it in found.own_thresholds.overall.items() if it.old.values()]
    assert (found.verdict, measured) == ("cannot tell", ["flag_rate"])
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
@settings(max_examples=8)
@given(st.data())
def test_any_rows_get_sentences_with_no_holes_in_them(capsys, page_of, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    size = data.draw(st.sampled_from([1, 12, 60, 500]))
    shares = st.sampled_from([0, 0.1, 0.5, 1])
    scores = rng.random(size)
    found = fopu.compare(
        scores.round(data.draw(st.sampled_from([0, 6]))),
        np.clip(scores + rng.normal(0, 0.2, size), 0, 1).round(data.draw(st.sampled_from([0, 6]))),
        thresholds=(data.draw(shares), 2 * data.draw(shares)),
        reported=rng.random(size) < data.draw(shares) * scores,
        hidden=scores > 1 - data.draw(shares),
        labels=np.where(rng.random(size) < data.draw(shares), rng.random(size) < scores, np.nan),
        groups=rng.random(size) < data.draw(shares),
    )
    json.dumps([it.to_dict() for it in (found, *found.audits.values())], allow_nan=False)
    print_audit(found)
    for shown in (capsys.readouterr().out, page_of(found)):
        assert not re.search(r"\b(None|nan|inf)\b|unknown ?(%|points)|\(\)|[^ \n]  +points", shown)


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(fopu.FopuError, match="`new` has 1 rows"):
        fopu.compare([0.1, 0.9], [0.5], reported=[0, 1])


def test_leaving_a_model_that_hid_its_flags_takes_a_review_of_the_disagreements(
    run_cli, world, in_tmp_path
):
    rows = world(15_000)
    old = blurred(rows.scores, 1)
    table = {"old": old, "new": rows.scores, "side": rows.side, "hidden": old >= 0.5}
    pd.DataFrame(table | {"reported": rows.reported & (old < 0.5)}).to_parquet("rows.parquet")
    options = ["rows.parquet", "--score", "old", "--score", "new", "--threshold", 0.5]
    options += ["--group-column", "side", "--hidden", "hidden"]
    before = json.loads(run_cli("audit", *options, "--json", "-").out)["comparison"]
    assert "on which they disagree" in before["next_step"]

    run_cli("review", *options, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    drawn, threshold = sheet.row - 1, before["same_share"]["thresholds"][1]
    disputed = [(old >= 0.5) != (rows.scores >= each) for each in (0.5, threshold)]
    assert (disputed[0] | disputed[1])[drawn].mean() > 0.85
    sheet.assign(verdict=rows.label[drawn]).to_csv("sheet.csv", index=False)
    out = run_cli("audit", *options, "--review", "sheet.csv").out
    assert out.startswith("“new” is better than “old”")


def test_a_column_of_scores_is_the_old_model_but_the_json_keeps_its_order(run_cli, unseen):
    noise = np.random.default_rng(0).random(len(unseen))
    pd.read_parquet("posts.parquet").assign(noise=noise).to_parquet("posts.parquet")
    models = ["--model", "model.fopu", "--score", "noise", "--threshold", 0.9]
    document = json.loads(run_cli("audit", "posts.parquet", *models, "--json", "-").out)
    assert (document["model"], document["compared_with"]["model"]) == ("model.fopu", "noise")
    assert document["comparison"]["headline"].startswith("“model.fopu” is better than “noise”")
