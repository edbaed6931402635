"""The review sheet, from `fopu review` through a moderator's spreadsheet and back."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import cohen_kappa_score

from fopu import FopuError
from fopu._audit.reviewing.sample import Drawn
from fopu._audit.reviewing.sheet import write_sheet
from fopu._audit.reviewing.verdicts import Reviews

SCORED = ("--score", "score", "--threshold", 0.5, "--group-column", "side")
AWKWARD = ["=1+1", "007", "TRUE", "two\nlines 🙂", "1/2", "\x1b[2J", "שלום", "long " * 400]

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def audit_json(run_cli, *arguments):
    return json.loads(run_cli("audit", *arguments, "--json", "-").out)


def sheet_of(verdicts):
    """A sheet for as many posts, filled in."""
    drawn = [Drawn(row, 0.5, "x") for row in range(len(verdicts))]
    write_sheet("sheet.csv", drawn, [{"text": "x"}] * len(drawn))
    return pd.read_csv("sheet.csv").assign(verdict=verdicts)


def read(*sheets):
    for number, sheet in enumerate(sheets):
        sheet.to_csv(f"{number}.csv", index=False)
    return Reviews([f"{number}.csv" for number in range(len(sheets))])


def check_form(path):
    sheet = openpyxl.load_workbook(path).active
    hidden = [it for it in sheet.column_dimensions.values() if it.hidden]
    shown = [it.value for it in sheet[1] if not any(c.min <= it.column <= c.max for c in hidden)]
    assert shown[:3] == ["row", "verdict", "text"]
    assert [name[:33] for name in shown[3:]] == ["Does this post break your rules? "]
    (choices,) = sheet.data_validations.dataValidation
    assert choices.formula1 == '"yes,no,unsure"'
    assert f"B{1 + len(AWKWARD)}" in choices.sqref
    by_row = {row.value: text for row, _, text, *_ in sheet.iter_rows(min_row=2)}
    short, long = (sheet.row_dimensions[by_row[row].row].height for row in (1, len(AWKWARD)))
    assert long > 10 * short
    assert all(cell.alignment.wrap_text and cell.data_type == "s" for cell in by_row.values())


def test_a_sheet_survives_libreoffice(run_cli, need, tmp_path):
    need(shutil.which("soffice"), "needs LibreOffice's soffice on the PATH")

    def save_as(path, suffix, folder):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [
            "soffice",
            profile,
            "--headless",
            "--convert-to",
            suffix,
            "--outdir",
            folder,
            path,
        ]
        subprocess.run(command, check=True, capture_output=True, timeout=240)
        return str(next(Path(folder).iterdir()))

    table = {"text": AWKWARD, "score": np.linspace(0, 1, len(AWKWARD)), "reported": 0}
    pd.DataFrame(table).to_parquet("posts.parquet")
    options = ("posts.parquet", "--score", "score", "--threshold", 0.5)
    run_cli("review", *options, "-o", "sheet.xlsx")
    check_form("sheet.xlsx")
    opened = save_as("sheet.xlsx", "xlsx", "opened")
    check_form(opened)

    book = openpyxl.load_workbook(opened)
    for row, verdict, *_ in book.active.iter_rows(min_row=2):
        verdict.value = "yes" if row.value > 5 else "no"
    book.save(opened)
    for number, suffix in enumerate(["xlsx", "csv:Text - txt - csv (StarCalc):44,34,76"]):
        found = audit_json(run_cli, *options, "--review", save_as(opened, suffix, f"saved{number}"))
        assert found["labelled"] == len(AWKWARD)
        assert found["overall"]["precision"]["estimate"] == 0.75


def test_a_sheet_goes_out_comes_back_in_any_order_and_tightens_the_audit(run_cli, rows):
    pd.read_parquet("rows.parquet").assign(label=rows.label, old_score=1).to_parquet("rows.parquet")
    run_cli("review", "rows.parquet", *SCORED, "-o", "sheet.xlsx", "--rows", 150)
    sheet = pd.read_excel("sheet.xlsx")
    assert list(sheet)[:4] == ["row", "verdict", "side", "id"]
    assert not {"reported", "score", "old_score", "label"} & set(sheet)
    assert (sheet.id == sheet.row + 499).all()
    sheet["verdict"] = np.where(rows.label[sheet.row - 1], "yes", "no")
    sheet.loc[120:, "verdict"] = None
    sheet.sort_values("row").to_excel("sheet.xlsx", index=False)

    before = rows.audit().groups["in"].gaps["fpr"]
    document = audit_json(run_cli, "rows.parquet", *SCORED, "--review", "sheet.xlsx")
    after = document["groups"]["in"]["gaps"]["fpr"]
    assert (document["labelled"], document["label_source"]) == (120, "reports and reviews")
    assert after["high"] - after["low"] < 0.6 * (before.high - before.low)
    assert not document["notices"]

    assert "already" in run_cli("review", "rows.parquet", *SCORED, "-o", "sheet.xlsx", expect=2).err
    run_cli("review", "rows.parquet", *SCORED, "--review", "sheet.xlsx", "-o", "more.csv")
    assert not set(pd.read_csv("more.csv").row) & set(sheet.row[:120])


def test_a_review_can_be_aimed_at_a_group_and_a_question(run_cli, world):
    rows = world(12_000)
    side = np.where(rows.member, "in", np.where(np.arange(12_000) % 15, None, "other"))
    table = {"score": rows.scores, "reported": rows.reported, "side": side}
    pd.DataFrame(table).to_parquet("rows.parquet")

    def drawn(*aim):
        run_cli("review", "rows.parquet", *SCORED, "-o", "s.csv", "--rows", 60, *aim)
        return pd.read_csv("s.csv").row - 1

    false_flags = drawn("--focus", "in", "--question", "false-flags")
    missed = drawn("--focus", "other", "--question", "missed-abuse")
    assert rows.member[false_flags].mean() > 0.5 > 0.2 > rows.member[missed].mean()
    assert (rows.scores[false_flags] >= 0.5).mean() > 0.15 + (rows.scores[missed] >= 0.5).mean()
    refused = run_cli("review", "rows.parquet", *SCORED, "-o", "s.csv", "--focus", "x", expect=2)
    assert "The groups are: 'in', 'other'" in refused.err


@pytest.mark.parametrize("tidied", ["not", "sorted", "deleted"])
@pytest.mark.parametrize("answer", ["yes", "no"])
def test_a_sheet_with_only_one_kind_of_answer_filled_in_is_refused(answer, tidied):
    sheet = sheet_of([answer, None, answer, None, None, answer])
    sheet = {
        "not": sheet,
        "sorted": sheet.sort_values("verdict"),
        "deleted": sheet.dropna(subset="verdict"),
    }
    with pytest.raises(FopuError, match=f"Every verdict in 0.csv is “{answer}”, and 3 posts"):
        read(sheet[tidied])


def test_a_sheet_with_nearly_only_its_yes_rows_filled_in_is_refused():
    with pytest.raises(FopuError, match=r"Nearly every verdict in 0\.csv is “yes”"):
        read(sheet_of(["no", *[None, None, None, "yes"] * 10]))


@pytest.mark.parametrize(
    ("filled", "message"),
    [
        (lambda truth: ~truth, "filled in backwards"),
        (lambda truth: truth & False, "says “no” to"),
        (lambda truth: truth | True, "says “yes” to"),
    ],
)
def test_a_sheet_that_goes_against_flags_and_reports_is_questioned(run_cli, rows, filled, message):
    drawn = [Drawn(row, 0.01, rows.scores[row]) for row in range(120)]
    write_sheet("sound.csv", drawn, [{"id": row + 500} for row in range(120)])
    sheet = pd.read_csv("sound.csv")
    sheet.assign(verdict=rows.label[:120]).to_csv("sound.csv", index=False)
    sheet.assign(verdict=filled(rows.label[:120])).to_csv("odd.csv", index=False)
    options = ("rows.parquet", *SCORED[:4], "--review", "sound.csv", "--review", "odd.csv")
    assert re.search(f"odd.csv .*{message}", run_cli("audit", *options, expect=2).err)
    assert "talk the rules over" in run_cli("audit", *options, "--trust-sheets").err


@pytest.mark.parametrize("apart", ["in files", "in columns"])
def test_reviewers_who_disagree_both_count(apart):
    first, second = [1, 1, 1, 0, 0, 0, 0, 0, 1, 0], [1, 1, 0, 1, 0, 0, 0, 0, None, None]
    if apart == "in files":
        both = read(sheet_of(first), sheet_of(second))
    else:
        both = read(sheet_of(first).assign(**{"Verdict 2": second}))
    assert both.align(0, 10, None, tie=0.5)[0].tolist() == [1, 1, 0.5, 0.5, 0, 0, 0, 0, 1, 0]
    assert np.isnan(both.align(0, 10, None)[0][2:4]).all()
    assert (both.agreement.posts, both.agreement.share) == (8, 0.75)
    assert both.agreement.kappa == pytest.approx(cohen_kappa_score(first[:8], second[:8]))
    assert read(*map(sheet_of, [[1, 0], [1, 0], [0, 0]])).align(0, 2, None)[0].tolist() == [1, 0]


def test_two_rounds_that_review_every_post_twice_give_no_warning(run_cli, world):
    rows = world(300)
    table = {"score": rows.scores, "reported": rows.reported, "side": rows.side}
    pd.DataFrame(table).to_parquet("rows.parquet")
    options = ["rows.parquet", *SCORED]
    for name, size in (("first.csv", 40), ("rest.csv", 300)):
        run_cli("review", *options, "-o", name, "--rows", size)
        sheet = pd.read_csv(name)
        sheet.assign(verdict=rows.label[sheet.row - 1]).to_csv(name, index=False)
        options += ["--review", name]
    second = rows.label[sheet.row - 1] ^ (np.arange(260) < 2)
    sheet.assign(verdict=second).to_csv("second.csv", index=False)
    found = audit_json(run_cli, *options, "--review", "second.csv")
    assert (found["label_source"], found["notices"]) == ("oracle", [])
    assert "agree on 99% of the 260 posts" in found["basis"]
    abuse = (rows.label.sum() + (second.sum() - rows.label[sheet.row - 1].sum()) / 2) / 300
    assert found["overall"]["prevalence"]["estimate"] == pytest.approx(abuse)


def test_a_post_in_html_is_shown_as_its_readers_saw_it(run_cli):
    posts = ["<blockquote><p>You said so</p></blockquote><p>Fish &amp; <b>chips</b></p>", "a <b> c"]
    pd.DataFrame({"text": posts, "score": [1, 0], "reported": 0}).to_parquet("posts.parquet")
    options = ("posts.parquet", *SCORED[:4])
    run_cli("review", *options, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv").sort_values("row")
    assert sheet.text.tolist() == ["> You said so\nFish & chips", "a <b> c"]
    sheet.assign(verdict=[1, 0]).to_csv("sheet.csv", index=False)
    assert audit_json(run_cli, *options, "--review", "sheet.csv")["labelled"] == 2


@pytest.mark.parametrize("skipped", [None, "unsure"])
def test_skipping_many_posts_gets_a_notice(skipped):
    (notice,) = read(sheet_of(["yes", skipped, "no", "no", None])).notices
    assert "1 of the first 4 posts drawn have no verdict" in notice.message


def test_stopping_early_lowers_the_chances_and_two_moderators_can_share_a_sheet():
    top, bottom = sheet_of(["yes", "yes", None, None]), sheet_of([None, None, "no", "no"])
    np.testing.assert_array_equal(read(top).align(0, 4, None)[1], [0.25, 0.25, np.nan, np.nan])
    both = read(top, bottom)
    np.testing.assert_array_equal(both.align(0, 4, None), [[1, 1, 0, 0], [0.5] * 4])
    assert not both.notices


@pytest.mark.parametrize(
    ("column", "cell"),
    [("row", 1.5), ("row", None), ("review_chance", 0), ("draw", "d00000000-3-of-2")],
)
def test_a_damaged_cell_is_named_but_a_note_under_the_table_is_passed_over(column, cell):
    sheet = sheet_of(["yes", "no"]).astype(object)
    sheet.loc[2, "text"] = "Done on Monday"
    assert len(read(sheet)) == 2
    sheet.loc[1, column] = cell
    with pytest.raises(FopuError, match=f"line 3: '{column}' holds"):
        read(sheet)


def test_a_sheet_of_the_first_release_is_still_read():
    Path("old.csv").write_text(
        "row,verdict,text,reported,review_chance,fingerprint\n"
        "3,1,x,1,0.5,t8cdc1683\n1,0,x,0,0.25,t8cdc1683\n"
    )
    verdicts, chances = Reviews(["old.csv"], "spam").align(0, 3, pa.array(["x"] * 3))
    np.testing.assert_array_equal([verdicts, chances], [[0, np.nan, 1], [0.25, np.nan, 0.5]])


def test_a_sheet_is_refused_for_other_texts(run_cli, unseen):
    run_cli("review", "posts.parquet", "--model", "model.fopu", "-o", "sheet.csv", "--rows", 20)
    sheet = pd.read_csv("sheet.csv").assign(verdict=1)
    assert sheet.text.tolist() == unseen["text"].take(sheet.row.to_numpy() - 1).to_pylist()
    sheet.to_csv("sheet.csv", index=False)
    pq.write_table(unseen[1:], "shifted.parquet")
    pq.write_table(unseen[:1], "short.parquet")
    for arguments, message in [
        (["shifted.parquet"], "another text"),
        (["short.parquet"], "which the data lacks"),
        (["sheet.csv"], "no fair sample"),
    ]:
        common = ["--model", "model.fopu", "--review", "sheet.csv"]
        assert message in run_cli("audit", *arguments, *common, expect=2).err


def test_a_sheet_without_text_is_refused_for_sorted_rows_but_serves_other_scores(run_cli, rows):
    run_cli("review", "rows.parquet", *SCORED, "-o", "sheet.csv", "--rows", 40)
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(verdict=rows.label[sheet.row - 1]).to_csv("sheet.csv", index=False)
    frame = pd.read_parquet("rows.parquet")
    rescored = frame.assign(score=frame.score**2)
    for changed, status in [
        (frame.sort_values("score"), 2),
        (rescored.drop(columns="id"), 2),
        (rescored, 0),
        (rescored.assign(id=0, first=frame.score), 0),
    ]:
        changed.to_parquet("changed.parquet", index=False)
        outcome = run_cli(
            "audit", "changed.parquet", *SCORED, "--review", "sheet.csv", expect=status
        )
        assert ("is about other rows" in outcome.err) == bool(status)
