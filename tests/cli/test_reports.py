"""A forum's export: a table of posts, and one with a row for each flag."""

import filecmp
import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fopu
from fopu._cli.app import main
from fopu._cli.demo.export import HOSTILE_ACCOUNT, as_export
from fopu._files.jobs.joining import JoinedSource, reports_in
from fopu._files.jobs.reports_table import ReportsTable
from fopu._files.tables import ReadOptions, read_table, write_table
from fopu._models.reasons import Renaming

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TRAIN = ["train", "posts.csv", "--reports", "flags.csv", "-o", "model.fopu"]
INSULT = "Shut up, you worthless idiot."


@pytest.fixture(scope="module")
def export(forum):
    return as_export(forum)


@pytest.fixture
def tables(export, in_tmp_path):
    write_table("posts.csv", export.posts)
    write_table("flags.csv", export.flags)
    return export


@pytest.fixture(scope="module")
def by_reason(export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    posts, flags, model = (str(folder / name) for name in ("posts.csv", "flags.csv", "model.fopu"))
    write_table(posts, export.posts)
    write_table(flags, export.flags)
    assert main(["train", posts, "--reports", flags, "--by-reason", "-o", model]) == 0
    return model


def written(posts, flags):
    Path("posts.csv").write_text(posts)
    Path("flags.csv").write_text(flags)


@pytest.mark.filterwarnings("ignore:.*look like a brigade")
def test_the_command_learns_what_python_learns_from_the_same_frames(by_reason, export):
    model = fopu.Moderator(by_reason=True)
    model.learn(export.posts["text"], ids=export.posts["id"], reports=export.flags).save("own.fopu")
    assert filecmp.cmp("own.fopu", by_reason, shallow=False)


def test_train_names_a_doubted_account_and_inspect_only_its_hash(run_cli, tables):
    trained = run_cli(*TRAIN).out
    account = fopu.load("model.fopu").account_of(HOSTILE_ACCOUNT)
    assert HOSTILE_ACCOUNT in trained
    inspected = run_cli("inspect", "model.fopu").out
    assert account in inspected
    assert HOSTILE_ACCOUNT not in inspected


def test_inspect_speaks_of_each_reason(run_cli, by_reason):
    found = json.loads(run_cli("inspect", by_reason, "--json").out)
    assert list(found["reasons"]) == ["harassment", "hate", "off_topic", "spam"]
    low, high = found["reasons"]["harassment"]["ranges"]["precision"]
    assert 0 < low < high <= 1
    assert "\nspam\n----\n" in run_cli("inspect", by_reason).out


def test_score_has_columns_for_each_reason_and_for_the_quote(run_cli, by_reason, export):
    write_table("posts.parquet", export.posts.select(["text"]))
    run_cli("score", by_reason, "posts.parquet", "--quote-score", "-o", "out.parquet")
    scored = read_table("out.parquet").to_pandas()
    expected = fopu.load(by_reason).assess(scored.text)
    for name, own in expected.reasons.items():
        np.testing.assert_array_equal(scored[f"score_{name}"], own.score)
    assert scored.flagged.equals(scored.filter(like="flagged_").any(axis=1))
    assert scored.quote_score.notna().equals(scored.text.str.startswith("<blockquote>"))


def test_explain_gives_each_reason_and_the_quote(run_cli, by_reason):
    post = f"<blockquote>{INSULT}</blockquote><p>Thanks for the <b>help</b></p>"
    said = run_cli("explain", by_reason, post, "--reason", "Harassment").out
    assert said.splitlines()[0].endswith("not flagged.")
    assert all(part in said for part in ("  spam 0.", "What it quotes scores 0.", "of Harassment"))
    assert "idiot" not in said


def test_columns_may_have_other_names_and_reasons_be_merged_or_skipped(run_cli, tables):
    write_table("posts.csv", tables.posts.rename_columns({"id": "key"}))
    write_table("flags.csv", tables.flags.rename_columns(list("abcde")))
    columns = "--id key --post-id a --reporter b --reason-column c --report-time d --outcome e"
    reasons = "--by-reason --merge-reasons abuse=hate,harassment --skip-reason off-topic"
    said = run_cli(*TRAIN, *columns.split(), *reasons.split(), "--skip-reason", "spma").err
    assert "No report has the reason 'spma'" in said
    model = fopu.load("model.fopu")
    assert model.reasons == ("abuse", "spam")
    counted = tables.flags.filter(pc.field("reason") != "off-topic")
    assert model.summary().reports == len(counted["post_id"].unique())


def test_resuming_equals_an_unbroken_run(run_cli, by_reason, tables):
    for part, resume in ((tables.posts[:2345], []), (tables.posts[2345:], ["--resume=model.fopu"])):
        write_table("posts.csv", part)
        assert "on unknown posts" in run_cli(*TRAIN, "--by-reason", *resume).err
    assert filecmp.cmp("model.fopu", by_reason, shallow=False)


def test_late_flags_correct_a_reason_once(run_cli, by_reason, tables):
    unreported = min(set(tables.posts["id"].to_pylist()) - set(tables.flags["post_id"].to_pylist()))
    late = pa.table({"post_id": [unreported], "reporter": ["ann"], "reason": ["spam"]})
    write_table("late.csv", late)
    arguments = [*TRAIN, "--reports", "late.csv", "--late", "--resume"]
    assert run_cli(*arguments, by_reason).out.startswith("1 of 4,500 rows corrected")
    assert run_cli(*arguments, "model.fopu").out.startswith("0 of 4,500 rows corrected")


@pytest.mark.parametrize("flags", ["flags.csv", "flags.jsonl", "flags.parquet", "flags.xlsx"])
@pytest.mark.parametrize("spelled", [pa.uint64(), pa.string()])
def test_64_bit_ids_match_as_numbers_or_as_text(run_cli, flags, spelled):
    ids = pa.array([2**64 - 3, 2**64 - 2, 2**64 - 1], pa.uint64())
    write_table("posts.parquet", pa.table({"id": ids, "text": list("abc")}))
    write_table(flags, pa.table({"post_id": ids[1:2].cast(spelled)}))
    run_cli("train", "posts.parquet", "--reports", flags, "-o", "model.fopu")
    model = fopu.load("model.fopu")
    assert [model.correct([text], ids=ids[at : at + 1]) for at, text in enumerate("abc")] == [
        1,
        0,
        1,
    ]


def test_unknown_posts_and_repeated_ones_are_counted(run_cli):
    written("id,text\n1,a\n2,b\n2,edited\n3,c\n", "post_id\n2\n2.0\n9\n")
    said = " ".join(run_cli(*TRAIN).err.split())
    assert "1 of 3 reports, on unknown posts, such as '9'" in said
    assert "a later row repeats" in said
    model = fopu.load("model.fopu")
    assert (model.summary().rows, model.summary().reports) == (3, 1)
    assert [model.correct([text], verdicts=[1]) for text in ("b", "edited")] == [0, 1]


@pytest.mark.parametrize(
    ("times", "stands"),
    [
        (["10", "9"], 1),
        (["2024-10-01 09:00:00", "2024-10-01T10:00:00+02:00"], 1),
        (["2024-05-01 10:00:00 +0000 UTC", "2024-05-01 11:00:00.5 +0200 CEST"], 1),
        (["2024-05-02 10:00:00+00", "2024/05/01 10:00:00 UTC"], 1),
        (["Wed, 01 May 2024 10:00:00 GMT", "Apr 30 2024 11:00PM"], 1),
        (["1.10.2024 09:00", "2.9.2024 09:00"], 1),
        (["10/1/2024", "9/1/2024"], 0),
    ],
)
def test_the_later_outcome_stands_or_with_unclear_times_the_lower_row(run_cli, times, stands):
    flags = {"post_id": [1, 1], "time": times, "outcome": ["agreed", "disagreed"]}
    write_table("posts.csv", pa.table({"id": [1], "text": ["a"]}))
    write_table("flags.csv", pa.table(flags))
    assert ("is unclear" in run_cli(*TRAIN).err) == (not stands)
    with nullcontext() if stands else pytest.warns(fopu.FopuWarning, match="is unclear"):
        learned = fopu.Moderator().learn(["a"], ids=[1], reports=flags)
    for model in (fopu.load("model.fopu"), learned):
        assert model.correct(["a"], ids=[1], verdicts=[stands]) == 0


def test_a_table_that_was_joined_already_is_noticed(run_cli, export):
    posts = export.posts.join(export.flags, "id", "post_id").sort_by("id")
    write_table("joined.csv", posts.append_column("reported", posts["reason"].is_valid()))
    assert "--reports FLAGS" in run_cli("train", "joined.csv", "-o", "model.fopu").err


@settings(max_examples=15)
@given(
    files=st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=6), min_size=1, max_size=3),
    targets=st.lists(st.integers(0, 11), max_size=12),
)
@pytest.mark.filterwarnings("ignore:Left out")
def test_each_post_comes_once_with_its_own_reports(monkeypatch, files, targets):
    monkeypatch.setattr("fopu._files.tables.batching.BATCH_ROWS", 2)
    monkeypatch.setattr("fopu._files.tables.batching.FEWEST_BATCH_ROWS", 2)
    monkeypatch.setattr("fopu._files.jobs.joining._ROWS_AT_ONCE", 3)
    targets = [files[0][0], *targets]
    names = [f"posts{number}.parquet" for number in range(len(files))]
    for name, ids in zip(names, files, strict=True):
        write_table(name, pa.table({"id": ids}))
    write_table("flags.parquet", pa.table({"post_id": targets, "reporter": range(len(targets))}))

    found = []
    with JoinedSource(names) as source:
        source.join("id", ReportsTable(["flags.parquet"], ReadOptions(), [None] * 5, Renaming()))
        for batch in source.batches():
            reports = reports_in(batch)
            for row, post in enumerate(batch.table["id"].to_pylist()):
                found.append((post, list(map(int, reports.reporters[reports.posts == row]))))
    assert found == [
        (post, [at for at, target in enumerate(targets) if target == post])
        for post in reversed(dict.fromkeys(post for ids in files[::-1] for post in ids[::-1]))
    ]


@pytest.mark.parametrize(
    ("flags", "more", "problem"),
    [
        ("post_id\n7\n", [], "No report is on any of the posts"),
        ("post_id\n1.23457E+18\n", [], "all its digits"),
        ("target,why\n1,a\n", [], "--post-id"),
        ("post_id\n1\n", ["--id", "key"], "no column 'key'"),
        ("post_id\n1\n", ["--by-reason"], "--reason-column"),
        ("post_id,outcome\n1,approved\n", [], "--outcome none"),
        ("post_id\n1\n", ["--reported", "x"], "Leave out --reported"),
        ("post_id,reason\n1,a\n", ["--merge-reasons", "a"], "NAME=REASON"),
        ("post_id,reason\n1,a\n", ["--merge-reasons", "b=a", "--skip-reason", "b"], "itself"),
        ("post_id,reason\n" + "".join(f"1,r{n}\n" for n in range(17)), ["--by-reason"], "over 16"),
        ("post_id\n1\n", ["-o", "flags.csv"], "is an input file"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_export_is_explained_and_leaves_no_file(run_cli, flags, more, problem):
    written("id,text\n1,a\n2,b\n", flags)
    assert problem in run_cli(*TRAIN, *more, expect=2).err
    assert sorted(each.name for each in Path().iterdir()) == ["flags.csv", "posts.csv"]
