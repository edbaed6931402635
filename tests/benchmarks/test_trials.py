"""The benchmarks' figures mean something only if their simulation and their measures are right."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from fopu._cli.demo.stream import synthetic_stream
from fopu._files.tables import write_table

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
    assert trials.calibration_error(label, np.where(label, 0.8, 0.1)) == pytest.approx(0.15)


@pytest.mark.parametrize(
    ("name", "options", "line"),
    [
        (
            "conditions",
            ["--only", "late reports", "--seeds", 1, "--folds", 2, "--cache", "."],
            "| late reports | 0.",
        ),
        ("robustness", ["--then", "posts.csv"], "| l33t | 0."),
    ],
)
def test_the_scripts_run_on_any_labelled_file(
    script, need, name, options, line, tmp_path, monkeypatch, capsys
):
    need(importlib.util.find_spec("pulearn"), "needs the benchmarks extra")
    monkeypatch.chdir(tmp_path)
    write_table("posts.csv", synthetic_stream(2000))
    monkeypatch.setattr("sys.argv", [name, "posts.csv", *map(str, options)])
    script(name).main()
    assert line in capsys.readouterr().out
