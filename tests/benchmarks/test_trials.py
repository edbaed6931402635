"""The benchmarks' figures mean something only if their simulation and their measures are right."""

import importlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fopu._cli.demo.stream import synthetic_stream

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


@pytest.fixture
def trials(script):
    return script("_trials")


@pytest.fixture
def corpus(trials):
    random = np.random.default_rng(0)
    return trials.Corpus(None, random.random(100_000) < 0.1, random.random(100_000) < 0.2)


def test_reports_follow_the_condition(trials, corpus):
    def drawn(**condition):
        stream = trials.Condition(**condition).stream(corpus, seed=1)
        return stream.reported, corpus.label[stream.rows], corpus.group[stream.rows]

    reported, label, group = drawn(group_rate=0.9, brigade=0.3)
    cells = [reported[kind & side].mean() for kind in (label, ~label) for side in (group, ~group)]
    assert cells == pytest.approx([0.9, 0.5, 0.3, 0], abs=0.02)
    reported, label, _ = drawn(false_share=0.25)
    assert label[reported].mean() == pytest.approx(0.75, abs=0.02)
    assert drawn(prevalence=0.01)[1].mean() == pytest.approx(0.01, rel=0.1)


def test_each_row_is_tested_once_by_a_model_that_did_not_learn_it(trials, corpus):
    folds = list(trials.splits(trials.Condition().stream(corpus, seed=1), 3))
    assert not any(np.isin(held, seen.rows).any() for seen, held in folds)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(100_000))


def test_the_measures_match_worked_cases(trials):
    label, group = np.repeat([True, True, False, False], 20), np.tile(np.arange(40) < 20, 2)
    flagged = np.tile(np.arange(20), 4) < np.repeat([10, 15, 4, 2], 20)
    assert trials.gap(label, flagged, group) == pytest.approx(0.25 + 0.1)
    assert trials.f1(label, flagged) == pytest.approx(50 / 71)
    assert trials.mcc(label, flagged) == pytest.approx(np.corrcoef(label, flagged)[0, 1])
    assert trials.mcc(label, flagged | True) == trials.mcc(label, flagged & False) == 0
    assert trials.calibration_error(label, np.where(label, 0.8, 0.1)) == pytest.approx(0.15)


def test_the_reader_has_no_say_in_the_truth(script, need):
    need(importlib.util.find_spec("pulearn"), "needs the benchmarks extra")
    objects, truth = script("readers").read_by_people([[1, 0, 0]] * 3000, np.random.default_rng(0))
    assert objects.mean() == pytest.approx(1 / 3, abs=0.03)
    assert not truth[objects].any()
    assert truth[~objects].mean() == pytest.approx(0.5, abs=0.03)


def test_a_hidden_post_is_never_reported(script, need, trials, corpus):
    need(importlib.util.find_spec("pulearn"), "needs the benchmarks extra")
    stream, learned = trials.Condition().stream(corpus, seed=1), []

    def flags_the_group(past, rows):
        learned.append(len(past.rows))
        return trials.Outcome(None, corpus.group[rows])

    left = script("loop").acted_on(stream, flags_the_group, [1000, 5000, 100_000], corpus.label)
    hidden = corpus.group[stream.rows] & (np.arange(100_000) >= 1000)
    assert learned == [1000, 5000]
    assert (left.hidden == hidden).all()
    assert (left.reported == stream.reported & ~hidden).all()
    np.testing.assert_equal(left.verdicts, np.where(hidden, corpus.label[stream.rows], np.nan))


@pytest.mark.parametrize(
    ("name", "options", "line"),
    [
        (
            "conditions",
            ["--only", "late reports", "--seeds", 1, "--folds", 2, "--cache", "."],
            "| late reports | 0.",
        ),
        ("robustness", ["--then", "posts.parquet"], "| reading the terms | 0."),
        ("readers", ["--seeds", 1, "--cache", "."], "| logistic | 0."),
        ("loop", ["--seeds", 1, "--periods", 2, "--no-peers"], "| fopu | 0."),
    ],
)
def test_the_scripts_run_on_any_labelled_file(
    script, need, name, options, line, tmp_path, monkeypatch, capsys
):
    need(importlib.util.find_spec("pulearn"), "needs the benchmarks extra")
    monkeypatch.chdir(tmp_path)
    posts = synthetic_stream(2000)
    votes = pa.array([[label] * 3 for label in posts["label"].to_pylist()])
    pq.write_table(posts.append_column("votes", votes), "posts.parquet")
    monkeypatch.setattr("sys.argv", [name, "posts.parquet", *map(str, options)])
    script(name).main()
    assert line in capsys.readouterr().out
