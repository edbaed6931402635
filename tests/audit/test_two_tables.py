"""Audits and reviews of a forum's export: a table of reports, reasons, and hidden posts."""

import json

import numpy as np
import pandas as pd
import pytest

SCORED = ("--score", "score", "--threshold", 0.5, "--group-column", "side")
JOINED = ("posts.parquet", "--reports", "flags.csv", *SCORED)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def audit_json(run_cli, *arguments):
    return json.loads(run_cli("audit", *arguments, "--json", "-").out)


@pytest.fixture
def export(world):
    """Abuse is reported as an insult, by one or two people. Other posts are reported as spam."""
    rows = world(8000, shift=1.5)
    ids = np.array([f"p{row}" for row in range(8000)])
    pd.DataFrame({"id": ids, "score": rows.scores, "side": rows.side}).to_parquet("posts.parquet")
    insults = [*ids[rows.reported], *ids[rows.reported][::3]]
    flags = pd.DataFrame({"post_id": [*insults, *ids[::40]], "reason": "spam"})
    flags.loc[: len(insults) - 1, "reason"] = "Insult"
    flags = flags.assign(reporter=range(len(flags))).sample(frac=1, random_state=0)
    flags.to_csv("flags.csv", index=False)
    return rows, ids, flags


def test_a_table_of_reports_audits_like_a_column_of_them(run_cli, export):
    rows, ids, flags = export
    document = audit_json(run_cli, *JOINED)
    assert document["reports"] == flags.post_id.nunique()
    assert (
        document["groups"] == rows.audit(reported=np.isin(ids, flags.post_id)).to_dict()["groups"]
    )


@pytest.mark.parametrize(
    ("option", "argument", "chosen"), [([], "verdicts", 400), (["--label", "verdict"], "labels", 0)]
)
def test_outcomes_join_verdicts_but_no_random_sample(run_cli, export, option, argument, chosen):
    rows, ids, flags = export
    verdicts = np.where(np.arange(8000) < 300, rows.label, np.nan)
    pd.read_parquet("posts.parquet").assign(verdict=verdicts).to_parquet("posts.parquet")
    upheld = ids[300:][rows.reported[300:]][:100]
    flags = flags.assign(outcome=np.where(flags.post_id.isin(upheld), 1, np.nan))
    flags.to_csv("flags.csv", index=False)
    document = audit_json(run_cli, *JOINED, *option)
    assert (document["chosen"], document["labelled"]) == (chosen, 0 if chosen else 300)
    in_python = rows.audit(reported=None, reports=flags, ids=ids, **{argument: verdicts})
    assert document["groups"] == in_python.to_dict()["groups"]


def test_a_reason_counts_only_its_own_reports(run_cli, export):
    rows, ids, flags = export
    expected = rows.audit()
    assert (
        audit_json(run_cli, *JOINED, "--reason", "insult")["groups"] == expected.to_dict()["groups"]
    )
    assert rows.audit(reported=None, reports=flags, ids=ids, reason="insult") == expected
    assert "The reports have" in run_cli("audit", *JOINED, "--reason", "fraud", expect=2).err


def test_a_sheet_asks_about_its_reason_and_serves_no_other(run_cli, export):
    run_cli("review", *JOINED, "--reason", "insult", "-o", "sheet.csv", "--rows", 40)
    sheet = pd.read_csv("sheet.csv")
    assert any(name.startswith("Is this post a case of “insult”?") for name in sheet)
    assert sheet.id.tolist() == export[1][sheet.row - 1].tolist()
    sheet.assign(verdict=export[0].label[sheet.row - 1]).to_csv("sheet.csv", index=False)
    reviewed = (*JOINED, "--review", "sheet.csv")
    assert audit_json(run_cli, *reviewed, "--reason", "insult")["labelled"] == 40
    for other in ([], ["--reason", "spam"]):
        assert "asked about 'insult'" in run_cli("audit", *reviewed, *other, expect=2).err


def test_a_model_with_reasons_is_audited_for_one_of_them(run_cli, posts):
    from fopu._cli.demo.export import as_export

    table, flags = (each.to_pandas() for each in as_export(posts[:4000], 0))
    table.to_parquet("posts.parquet")
    flags.to_csv("flags.csv", index=False)
    joined = ("posts.parquet", "--reports", "flags.csv")
    run_cli("train", *joined, "--by-reason", "-o", "model.fopu")
    run_cli("score", "model.fopu", "posts.parquet", "-o", "scored.parquet")
    reason = flags.reason.mode()[0]
    document = audit_json(run_cli, *joined, "--model", "model.fopu", "--reason", reason)
    assert document["reports"] == flags.post_id[flags.reason == reason].nunique()
    flagged = pd.read_parquet("scored.parquet")[f"flagged_{reason}"].mean()
    assert document["overall"]["flag_rate"]["estimate"] == pytest.approx(flagged)


def test_hidden_posts_are_not_taken_for_false_flags_and_a_review_measures_them(run_cli, world):
    rows = world(15_000, shift=1.5)
    hidden = rows.scores >= 0.5
    table = {"score": rows.scores, "side": rows.side, "gone": hidden}
    pd.DataFrame(table | {"reported": rows.reported & ~hidden}).to_parquet("rows.parquet")
    options = ("rows.parquet", *SCORED, "--hidden", "gone")
    before = audit_json(run_cli, *options)
    assert "hidden" in [notice["kind"] for notice in before["notices"]]
    assert "were hidden" in before["groups"]["in"]["answers"]["false_flags"]["caveat"]

    run_cli("review", *options, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert hidden[sheet.row - 1].mean() > 0.4
    sheet.assign(verdict=rows.label[sheet.row - 1]).to_csv("sheet.csv", index=False)
    answer = audit_json(run_cli, *options, "--review", "sheet.csv")["groups"]["in"]["answers"][
        "false_flags"
    ]
    assert (answer["verdict"], answer["caveat"]) == ("gap", None)
    assert answer["gap"]["low"] <= rows.true_gap("fpr") <= answer["gap"]["high"]
