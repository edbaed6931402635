"""`train`, `score`, `explain`, `audit` and `review` on a table of features."""

import filecmp
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import fopu

TRAIN = ("train", "claims.csv", "--features", "amount", "kind", "--group-column", "sex")
AUDIT = ("claims.csv", "--model", "model.fopu", "--group-column", "sex")


@pytest.fixture
def claims(in_tmp_path):
    """Also written to claims.csv, without the truth. Men claim more."""
    random = np.random.default_rng(0)
    sex, kind = random.choice(["f", "m"], 4000), random.choice(["car", "boat", ""], 4000)
    amount = random.normal(500 + 100 * (sex == "m"), 100).round()
    label = amount + 150 * (kind == "boat") + random.normal(0, 50, 4000) > 700
    rows = pd.DataFrame({"id": range(4000), "amount": amount, "kind": kind, "sex": sex})
    rows = rows.assign(reported=label & (random.random(4000) < 0.5))
    rows.loc[::50, "amount"] = None
    rows.to_csv("claims.csv", index=False)
    return rows.assign(label=label)


@pytest.fixture
def trained(claims, run_cli):
    return run_cli(*TRAIN, "-o", "model.fopu")


def scored(run_cli, *options, file="claims.csv"):
    return pd.read_csv(io.StringIO(run_cli("score", "model.fopu", file, *options).out))


def test_a_table_is_learned_and_scored_as_in_python(claims, trained, run_cli):
    assert "Numbers: amount.\nCategories: kind." in trained.out
    assert "abus" not in trained.out + run_cli("inspect", "model.fopu").out
    found, model = scored(run_cli), fopu.load("model.fopu")
    assert f1_score(claims.label, found.flagged) > 0.75
    assert model.predict_proba(claims[["amount", "kind"]])[:, 1] == pytest.approx(found.score)


def test_every_format_and_way_to_name_the_columns_gives_the_same_model(claims, trained, run_cli):
    claims.to_parquet("claims.parquet")
    for features in ("all", "amount,kind"):
        run_cli("train", "--features", features, "claims.parquet", *TRAIN[5:], "-o", "again.fopu")
        assert filecmp.cmp("again.fopu", "model.fopu", shallow=False)


def test_a_row_is_explained_by_its_cells(claims, trained, run_cli):
    row = claims.index[(claims.kind == "boat") & (claims.amount > 750)][0]
    out = run_cli("explain", "model.fopu", "claims.csv", "--row", row + 1).out
    assert f"{scored(run_cli).score[row]:.3f}: flagged" in out
    assert "+  kind = boat" in " ".join(out.split()).replace("+ ", "+  ")
    assert "no row 9,000" in run_cli("explain", *AUDIT[2::-2], "--row", 9000, expect=2).err


def test_the_audit_sees_the_flags_of_score_with_and_without_the_groups(trained, run_cli):
    rates = []
    for scoring, auditing in (((), ()), (AUDIT[3:], ("--decide-by-group",))):
        found = json.loads(run_cli("audit", *AUDIT, *auditing, "--json", "-").out)
        rates.append(found["groups"]["m"]["rates"]["flag_rate"]["estimate"])
        assert rates[-1] == pytest.approx(
            scored(run_cli, *scoring).query("sex == 'm'").flagged.mean()
        )
    assert rates[1] < rates[0]


def test_its_audit_speaks_of_rows_and_leaves_the_groups_names(claims, trained, run_cli):
    claims.assign(sex=claims.sex + "-z posts").to_csv("claims.csv", index=False)
    out = run_cli("audit", *AUDIT, "--json", "a.json", "--html", "a.html").out
    for shown in (" ".join(out.split()), Path("a.json").read_text(), Path("a.html").read_text()):
        assert "m-z posts" in shown
        assert "negative rows" in shown
        assert not re.search(r"(?<!-z )\b(posts?|abuse|abusive|harmless)\b", shown, re.I)


def test_a_review_shows_the_cells_and_comes_back_to_audit_and_training(claims, trained, run_cli):
    run_cli("review", *AUDIT, "--rows", 100, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert any(name.startswith("Is this row positive?") for name in sheet)
    assert {"amount", "kind"} <= set(sheet) - {"reported"} == set(sheet)
    sheet.assign(verdict=claims.label[sheet.row - 1].to_numpy()).to_csv("sheet.csv", index=False)
    assert "100 verdicts" in run_cli(*TRAIN, "--review", "sheet.csv", "-o", "model.fopu").out
    assert "100 reviewed" in run_cli("audit", *AUDIT, "--review", "sheet.csv").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--features", "colour"), "no column 'colour'"),
        (("--features", "amount", "reported"), "cannot be a feature"),
        (("--features", "amount", "--encoder", "words"), "--encoder is for models of text"),
    ],
)
def test_bad_usage_names_its_cause(claims, run_cli, options, message):
    assert message in run_cli("train", "claims.csv", *options, "-o", "model.fopu", expect=2).err
    assert not Path("model.fopu").exists()


def test_a_word_among_numbers_is_named_with_its_line(claims, run_cli):
    slipped = claims.astype({"amount": object})
    slipped.loc[3, "amount"] = "5OO"
    slipped.to_csv("claims.csv", index=False)
    error = run_cli(*TRAIN, "-o", "model.fopu", expect=2).err
    assert "5OO" in error
    assert "line 5" in error.lower()
