import io
from pathlib import Path

import numpy as np
import pytest

import fopu
from fopu._files.tables import read_table, write_table

pytestmark = pytest.mark.usefixtures("in_tmp_path")
ADDED = ["score", "flagged", "outcome", "cause", "detail"]


def test_rows_come_out_in_order_with_the_models_scores(run_cli, forum_model, forum):
    write_table("a.parquet", forum[:3000])
    write_table("b.parquet", forum[3000:])
    run_cli("score", forum_model, "a.parquet", "b.parquet", "-o", "out.parquet")
    scored = read_table("out.parquet")
    assert scored.drop_columns(ADDED).equals(forum)
    expected = fopu.load(forum_model).assess(forum["text"])
    np.testing.assert_array_equal(scored["score"], expected.score)
    np.testing.assert_array_equal(scored["flagged"], expected.flagged)


def test_it_works_in_a_pipe(run_cli, forum_model, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"id,text\n007,thanks\n8,\n")))
    header, first, second = run_cli("score", forum_model, "-").out.splitlines()
    assert header == ",".join(["id", "text", *ADDED])
    assert first.startswith("007,thanks,0.")
    assert second.startswith("8,,0.")


def test_an_inputs_own_score_is_kept(run_cli, forum_model):
    Path("in.csv").write_text("text,score\nthanks,42\n")
    outcome = run_cli("score", forum_model, "in.csv", "--no-outcome")
    assert outcome.out.startswith("text,input_score,score,flagged\nthanks,42,0.")
    assert "'input_score'" in outcome.err


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx"])
def test_no_rows_in_gives_no_rows_out(run_cli, forum_model, output):
    Path("in.csv").write_text("text\n")
    run_cli("score", forum_model, "in.csv", "-o", output)
    assert read_table(output).to_pydict() == {name: [] for name in ["text", *ADDED]}


def test_a_bad_last_row_leaves_no_output(run_cli, forum_model, tmp_path):
    Path("in.csv").write_text("id,text\n" + "1,a post that fills the file\n" * 40_000 + "2,a,b\n")
    assert "line 40002" in run_cli("score", forum_model, "in.csv", "-o", "out.csv", expect=2).err
    assert [each.name for each in tmp_path.iterdir()] == ["in.csv"]


def test_a_model_of_numbers_can_be_inspected_but_scores_no_text(run_cli):
    rows = np.random.default_rng(0).normal(size=(600, 2))
    fopu.FOPUClassifier().fit(rows, rows[:, 0] > 0).save("numbers.fopu")
    Path("in.csv").write_text("text\nthanks\n")
    assert "600 rows" in run_cli("inspect", "numbers.fopu").out
    assert "no column names" in run_cli("score", "numbers.fopu", "in.csv", expect=2).err
