import html
import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

SCORED = ("--score", "score", "--threshold", 0.5, "--group-column", "side")

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def audit_json(run_cli, *arguments):
    return json.loads(run_cli("audit", *arguments, "--json", "-").out)


def test_the_json_keeps_its_contract_and_equals_the_library(run_cli, rows):
    document = audit_json(run_cli, "rows.parquet", *SCORED)
    group = document["groups"]["in"]
    assert document["schema_version"] == 1
    assert all(isinstance(each, str) for each in document["assumptions"])
    assert (group["rows"], group["verdict"]) == (rows.member.sum(), "gap")
    assert set(group["gaps"]["tpr"]) == set(group["gaps"]["fpr"]) == {"estimate", "low", "high"}
    assert document["groups"] == rows.audit().to_dict()["groups"]


def test_fail_above_sets_the_exit_status(run_cli, rows):
    failed = run_cli("audit", "rows.parquet", *SCORED, "--fail-above", 0.05, expect=1)
    assert "The gap in false flags for “in”" in failed.err
    assert failed.out.startswith("Posts in “in” clearly fare worse")
    run_cli("audit", "rows.parquet", *SCORED, "--fail-above", 0.5)
    no_groups = run_cli("audit", "rows.parquet", *SCORED[:4], "--fail-above", 0.5, expect=1)
    assert "No gap could be measured" in no_groups.err


def test_of_two_models_fail_above_judges_the_new_one(run_cli, rows, world):
    pd.read_parquet("rows.parquet").assign(fair=world(12_000).scores).to_parquet("rows.parquet")
    options = ("rows.parquet", *SCORED[2:], "--fail-above", 0.05)
    run_cli("audit", *options, "--score", "score", "--score", "fair")
    failed = run_cli("audit", *options, "--score", "fair", "--score", "score", expect=1)
    assert "Failed (score)" in failed.err
    assert re.search(r"Abuse caught +\d+\.\d -> \d+\.\d", failed.out)


def test_the_next_step_runs_as_printed_and_so_does_the_one_after(run_cli, world):
    def printed(text):
        (line,) = (line for line in text.splitlines() if line.startswith("  fopu "))
        return shlex.split(line)[1:]

    rows = world(6000, group_rate=0.35)
    table = {"my score": rows.scores, "reported": rows.reported, "side": rows.side}
    pd.DataFrame(table).to_csv("it's  here.csv", sep=";", index=False)
    Path("review-1.xlsx").touch()
    options = ("--score", "my score", *SCORED[2:], "--separator", ";", "--header")
    first = run_cli("audit", "it's  here.csv", *options, "--tolerance", 0.06, "--html", "r.html")
    review = printed(first.out)
    assert shlex.join(review) in html.unescape(Path("r.html").read_text())
    audit = printed(run_cli(*review).err)
    sheet = pd.read_excel("review-2.xlsx")
    sheet.assign(verdict=rows.label[sheet.row - 1]).to_excel("review-2.xlsx", index=False)
    after = json.loads(run_cli(*audit, "--json", "-").out)
    assert (after["labelled"], after["tolerance"]) == (int(review[-3]), 0.06)
    assert after["groups"]["in"]["answers"]["false_flags"]["verdict"] == "no gap"


def test_true_labels_need_no_reports_and_two_models_compare(run_cli):
    table = {"a": [0.9, 0.8, 0.1], "b": [9, 1, None], "truth": [1, 0, 0], "side": ["x", "", "y"]}
    pd.DataFrame(table).to_csv("two.csv", index=False)
    models = ("--score", "a", "--threshold", 0.5, "--score", "b", "--threshold", 5)
    document = audit_json(run_cli, "two.csv", *models, "--label", "truth", *SCORED[4:])
    second = document["compared_with"]
    assert (document["model"], document["overall"]["fpr"]["estimate"]) == ("a", 0.5)
    assert (second["model"], second["overall"]["fpr"]["estimate"]) == ("b", 0)
    assert [notice["kind"] for notice in second["notices"]] == ["unscored"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Say what to audit"),
        (("--score", "score"), "needs --threshold"),
        (("--score", "side", "--threshold", 1), "Expected a number"),
        (("--score", "missing", "--threshold", 1), "no column 'missing'"),
        ((*SCORED, "--group-column", "id"), "over 256"),
        ((*SCORED, "--report-rate", 0), "above 0"),
        ((*SCORED, "--fail-above", 5), "from 0 to 1"),
        ((*SCORED, "--json", "rows.parquet"), "would replace"),
        ((*SCORED, "--score", "id", "--score", "id"), "at most two"),
    ],
)
def test_bad_usage_exits_2_and_writes_nothing(run_cli, rows, tmp_path, arguments, message):
    assert message in run_cli("audit", "rows.parquet", *arguments, "--html", "r.html", expect=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["rows.parquet"]


def test_group_names_stay_text_in_the_terminal(run_cli):
    table = {"score": [1, 0], "truth": [1, 0], "side": ["[bold]x[/]", "\x1b[2Jy"]}
    pd.DataFrame(table).to_parquet("odd.parquet")
    out = run_cli("audit", "odd.parquet", *SCORED, "--label", "truth").out
    assert "[bold]x[/]" in out
    assert "\\x1b[2Jy" in out


def test_a_file_that_names_no_identity_gets_an_audit(run_cli, unseen, tmp_path):
    table = {"text": ["Thanks for the fix", "You pathetic idiot", "Hi"], "reported": [1, 0, 0]}
    pd.DataFrame(table).to_csv("plain.csv", index=False)
    out = run_cli("audit", "plain.csv", "--model", "model.fopu", "--html", "r.html").out
    assert out.startswith("There are no groups to compare")
    assert "Thanks for the fix" in (tmp_path / "r.html").read_text()


def test_the_terminal_the_page_and_the_json_use_the_same_words(run_cli, rows, tmp_path):
    outcome = run_cli("audit", "rows.parquet", *SCORED, "--json", "a.json", "--html", "a.html")
    document = json.loads((tmp_path / "a.json").read_text())
    page = html.unescape((tmp_path / "a.html").read_text()).replace("\N{MINUS SIGN}", "-")
    answers = [it for group in document["groups"].values() for it in group["answers"].values()]
    sentences = [document["headline"], *document["summary"], document["basis"]]
    for shown in (outcome.out, page):
        for sentence in [*sentences, *(answer["reason"] for answer in answers)]:
            assert sentence in " ".join(shown.split())
        assert not re.search(r"\b(TPR|FPR|AUC|BPSN|BNSP)\b", shown + outcome.err)


def test_a_model_is_audited_by_its_lexicon_with_probes_and_dates(run_cli, unseen, tmp_path):
    arguments = ("posts.parquet", "--model", "model.fopu", "--html", "r.html", "--no-examples")
    document = audit_json(run_cli, *arguments)
    assert "religion" in document["groups"]
    assert "gay" in [probe["term"] for probe in document["probes"]]
    assert sum(period["rows"] for period in document["periods"]) == len(unseen)
    page = (tmp_path / "r.html").read_text()
    assert "religion" in document["mentioned"]
    assert "<blockquote>" not in page


def test_explain_puts_the_insult_first(run_cli, unseen, monkeypatch):
    post = "The bus is late, you pathetic idiot"
    out = run_cli("explain", "model.fopu", post, "--words", 4).out
    listed = [line.split()[-1] for line in out.splitlines() if line.startswith("  ")]
    assert len(listed) == 4
    assert listed[0] in ("pathetic", "idiot")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(post.encode())))
    assert run_cli("explain", "model.fopu", "-", "--words", 4).out == out
    assert "No word" in run_cli("explain", "model.fopu", "").out


def test_auditing_scores_loads_no_slow_library(rows):
    script = (
        "import sys; from fopu._cli.app import main; assert main(sys.argv[1:]) == 0; "
        "assert not {'scipy', 'sklearn', 'numba'} & set(sys.modules)"
    )
    arguments = ["audit", "rows.parquet", *map(str, SCORED)]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
