import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fopu
from fopu._files.tables import read_table, write_table

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def train(run_cli):
    """Train, and give the model file's bytes."""

    def run(*arguments, output="model.fopu"):
        run_cli("train", *arguments, "-o", output)
        return Path(output).read_bytes()

    return run


@pytest.fixture
def posts(forum, in_tmp_path):
    """Also written as posts.csv."""
    table = forum.select(["text", "reported"])[:2522]
    write_table("posts.csv", table)
    return table


def with_sides(table):
    sides = ["left", "right", None] * 200 + ["centre", "left"] * len(table)
    return table.append_column("side", pa.array(sides[: len(table)]))


def f1(flagged, labels):
    return 2 * (flagged & labels).sum() / (flagged.sum() + labels.sum())


def test_training_ends_in_plain_words(run_cli, forum):
    write_table("forum.csv", forum)
    said = " ".join(run_cli("train", "forum.csv", "-o", "model.fopu").out.split())
    summary = fopu.load("model.fopu").summary()
    assert f"4,500 rows, with {sum(forum['reported'].to_pylist())} reports" in said
    assert f"{summary.report_rate:.0%} of the abuse gets reported" in said
    assert "{:.0%} to {:.0%} of its flags are right".format(*summary.ranges.precision) in said
    assert all(group.name in said for group in summary.groups)


def test_too_few_reports_are_not_passed_over(run_cli, posts):
    write_table("few.csv", posts[:30])
    outcome = run_cli("train", "few.csv", "-o", "model.fopu")
    assert "Could not measure" in outcome.out
    assert "Warning" in outcome.err
    assert "Warning" in run_cli("score", "model.fopu", "few.csv").err


def test_the_command_learns_what_python_learns(train, posts, forum):
    train(*["posts.csv"] * 4)
    expected = fopu.Moderator()
    for _ in range(4):
        expected.learn(posts["text"], posts["reported"].to_numpy())
    texts = forum["text"][-200:]
    np.testing.assert_array_equal(fopu.load("model.fopu").score(texts), expected.score(texts))


@pytest.mark.parametrize("name", ["posts.tsv.gz", "posts.jsonl", "posts.parquet", "posts.xlsx"])
def test_the_model_does_not_depend_on_the_format(train, posts, name):
    write_table(name, posts)
    assert train(name) == train("posts.csv")


@pytest.mark.parametrize("flags", [[], ["--group-column", "side"]])
def test_the_model_depends_on_neither_batches_nor_threads(train, posts, monkeypatch, flags):
    write_table("posts.csv", with_sides(posts))
    expected = train("posts.csv", "posts.csv", *flags)
    monkeypatch.setattr("fopu._files.tables.batching.BATCH_ROWS", 400)
    for cores in (1, 5):
        monkeypatch.setattr("fopu._files.jobs.workers._usable_cores", lambda cores=cores: cores)
        assert train("posts.csv", "posts.csv", *flags) == expected


def test_resuming_equals_an_unbroken_run(train, forum):
    write_table("a.csv", forum[:1234])
    write_table("b.csv", forum[1234:].sort_by("reported"))
    flags = ["--seed", "3", "--fairness", "dp"]
    train("a.csv", *flags, output="half.fopu")
    unbroken = train("a.csv", "b.csv", *flags)
    assert train("b.csv", "--resume", "half.fopu") == unbroken
    assert train("b.csv", "--resume", "half.fopu", *flags, output="half.fopu") == unbroken


def test_a_resumed_model_refuses_other_settings(run_cli, train, posts):
    train("posts.csv")
    arguments = ["posts.csv", "-o", "new.fopu", "--resume", "model.fopu", "--fairness", "dp"]
    assert "trained with --fairness eod" in run_cli("train", *arguments, expect=2).err


@pytest.mark.parametrize("split", [False, True])
def test_rows_sorted_by_their_reports_give_as_good_a_model(run_cli, forum, split):
    seen, unseen = forum[:3500], forum[3500:]
    by_report = seen.sort_by([("reported", "descending")])
    cut = sum(seen["reported"].to_pylist())
    parts = {"a.csv": by_report[:cut], "b.csv": by_report[cut:]} if split else {"a.csv": by_report}
    for name, part in {**parts, "in-order.csv": seen}.items():
        write_table(name, part)

    assert "interleaved" in run_cli("train", *parts, "-o", "sorted.fopu").err
    assert "interleaved" not in run_cli("train", "in-order.csv", "-o", "in-order.fopu").err
    labels = unseen["label"].to_numpy() == 1
    found, expected = (
        f1(fopu.load(model).flag(unseen["text"]), labels)
        for model in ("sorted.fopu", "in-order.fopu")
    )
    assert found > expected - 0.08 > 0.4


def test_a_column_of_true_labels_is_never_read(train, posts, forum):
    write_table("labelled.csv", forum[: len(posts)])
    assert train("labelled.csv") == train("posts.csv")


def test_columns_and_values_may_have_other_names(train, posts):
    status = [["ok", "spam"][flag] for flag in posts["reported"].to_pylist()]
    write_table("other.csv", pa.table({"Status": status, "Body": posts["text"]}))
    flags = ["--text", "body", "--reported", "1", "--positive", "spam"]
    assert train("other.csv", *flags) == train("posts.csv")


def test_a_verdict_column_is_used_unless_turned_off(train, posts, forum):
    verdicts = [["dismissed", "upheld"][label] for label in forum["label"][:100].to_pylist()]
    verdicts += [None] * (len(posts) - 100)
    write_table("judged.csv", posts.append_column("Verdict", pa.array(verdicts)))
    assert train("judged.csv", "--verdicts", "none") == train("posts.csv")
    train("judged.csv")
    assert fopu.load("model.fopu").summary().verdicts == 100


def test_a_review_sheet_trains_like_its_verdicts_and_chances(run_cli, train, posts, forum):
    train("posts.csv")
    run_cli("review", "posts.csv", "--model", "model.fopu", "--rows", "40", "-o", "sheet.csv")
    sheet = read_table("sheet.csv").drop_columns("verdict")
    rows = sheet["row"].cast(pa.int64()).to_numpy() - 1
    write_table("sheet.csv", sheet.append_column("verdict", forum["label"].take(rows)))
    verdicts, chances = np.full((2, len(posts)), np.nan)
    verdicts[rows] = forum["label"].take(rows)
    chances[rows] = sheet["review_chance"].cast(pa.float64())
    judged = posts.append_column("verdict", [verdicts]).append_column("review_chance", [chances])
    write_table("judged.parquet", judged)

    assert train("posts.csv", "--review", "sheet.csv") == train("judged.parquet")
    assert fopu.load("model.fopu").summary().verdicts == len(rows)
    over_it = ["posts.csv", "--review", "sheet.csv", "-o", "sheet.csv"]
    assert "is an input file" in run_cli("train", *over_it, expect=2).err
    assert "--review SHEET" in run_cli("train", "sheet.csv", "-o", "x.fopu", expect=2).err


def test_a_late_report_corrects_the_model_once(run_cli, train, posts):
    text = "quite an unusual remark about turnips"
    write_table(
        "first.csv", pa.concat_tables([posts, pa.table([[text], [0]], schema=posts.schema)])
    )
    write_table("late.csv", pa.table({"text": [text, "a post that was never learned"]}))
    train("first.csv")
    before = fopu.load("model.fopu").score(text)
    late = ["train", "late.csv", "--late", "--resume", "model.fopu", "-o", "model.fopu"]
    assert run_cli(*late).out.startswith("1 of 2 rows corrected")
    assert run_cli(*late).out.startswith("0 of 2 rows corrected")
    assert fopu.load("model.fopu").score(text) > before


def test_a_late_verdict_is_no_report(run_cli, train, posts):
    unreported = posts["text"][posts["reported"].to_pylist().index(0)].as_py()
    write_table("late.csv", pa.table({"text": [unreported], "verdict": ["dismissed"]}))
    train("posts.csv")
    train("late.csv", "--late", "--resume", "model.fopu", output="later.fopu")
    before, after = (fopu.load(name).summary() for name in ("model.fopu", "later.fopu"))
    assert (after.reports, after.verdicts) == (before.reports, 1)


def test_help_fits_a_screen_and_help_all_has_the_rest(run_cli):
    brief, full = (run_cli("train", option).out for option in ("--help", "--help-all"))
    assert len(brief.splitlines()) <= 40
    assert "--base" in brief
    assert "--risk" not in brief
    assert "--risk" in full


def test_more_passes_learn_more_but_count_each_row_once(train, posts):
    assert train("posts.csv") != train("posts.csv", "--passes", "2")
    assert fopu.load("model.fopu").summary().rows == len(posts)


def test_every_setting_reaches_the_model_file(run_cli, train, posts):
    settings = {
        "encoder": "words",
        "lexicon": "none",
        "optimizer": "ogd",
        "risk": "nnpu",
        "loss": "logistic",
        "fairness": "dp",
        "fairness_strength": 2.0,
        "report_rate": 0.5,
        "flag_budget": 0.02,
        "seed": 7,
    }
    train("posts.csv", *(f"--{key.replace('_', '-')}={value}" for key, value in settings.items()))
    found = json.loads(run_cli("inspect", "model.fopu", "--json").out)
    assert found["settings"].items() >= settings.items()
    assert found["rows"] == len(posts)


def test_a_group_name_cannot_steer_the_terminal(run_cli, posts):
    write_table("posts.csv", posts.append_column("side", [["\x1b[2J[red]", "b"] * 1261]))
    trained = run_cli("train", "posts.csv", "-o", "model.fopu", "--group-column", "side")
    for said in (trained.out + trained.err, run_cli("inspect", "model.fopu").out):
        assert r"\x1b[2J[red]" in said
        assert "\x1b" not in said


def test_rows_with_no_text_are_counted(run_cli):
    Path("posts.csv").write_text("text,reported\nhello,0\n,1\n")
    warned = run_cli("train", "posts.csv", "-o", "model.fopu").err
    assert "Rows with no text: 1, such as posts.csv, line 3" in warned


@pytest.mark.parametrize(
    ("content", "flags", "problem"),
    [
        ("body,reported\na,1\n", [], "has no column 'text'"),
        ("text,reported\n", [], "no rows"),
        ("text,reported\n,0\n,1\n", [], "empty in every row"),
        ("text,reported\na,1\nb,2\n", [], "ambiguous"),
        ("text,reported\na,0\nb,maybe\n", [], "line 3"),
        ("text,reported,verdict\na,1,spam\n", [], "--verdicts none"),
        ("text,reported,verdict,review_chance\na,1,1,7\n", [], "at most 1"),
        (
            "text,reported\n" + "".join(f"user {number},0\n" for number in range(300)),
            ["--group-column", "text"],
            "limit of 256 groups",
        ),
        ("text,reported\na,1\n", ["--report-rate", "0.5", "--prior", "0.1"], "not both"),
        ("text,reported\na,1\n", ["--threshold", "0.5", "--precision", "0.9"], "not both"),
        ("text,reported\na,1\n", ["--report-rate", "nan"], "report rate"),
        ("text,reported\na,1\n", ["--fairness", "equal"], "'equal'"),
        ("text,reported\na,1\n", ["--lexicon", "missing.toml"], "missing.toml"),
        ("text,reported\na,1\n", ["--late"], "--resume"),
        ("text,reported\na,1\n", ["--resume", "posts.csv"], "not a fopu model"),
        ("text,reported\na,1\n", ["-o", "posts.csv"], "is an input file"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_bad_input_is_explained_and_leaves_no_file(run_cli, tmp_path, content, flags, problem):
    Path("posts.csv").write_text(content)
    assert problem in run_cli("train", "posts.csv", "-o", "model.fopu", *flags, expect=2).err
    assert [each.read_text() for each in tmp_path.iterdir()] == [content]
