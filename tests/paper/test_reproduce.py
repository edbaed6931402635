import csv
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from fopu import Moderator
from fopu._cli.demo.stream import synthetic_stream
from fopu._files.tables import write_table
from fopu._paper import features, products, regret, runner, splits
from fopu._paper.data.loading import load_dataset
from fopu._paper.journal import Journal
from fopu._paper.plan import MODELS, SETTINGS, Plan


class LetterCounts:
    """Stands in for BERT, which is tested with the encoders."""

    def __init__(self, model):
        pass

    def encode(self, texts):
        return np.array([[text.count(x) for x in "aeiou"] for text in texts.to_pylist()])


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", str(tmp_path / "cache"))
    stream = synthetic_stream(200, prevalence=0.4)
    leaning = pa.array(["left", "right"] * 100)
    write_table(tmp_path / "news.csv", stream.append_column("leaning", leaning))
    return tmp_path / "news.csv"


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_quick_writes_every_table_and_figure_and_a_stopped_run_resumes(
    run_cli, data, tmp_path, monkeypatch
):
    monkeypatch.setattr(features, "Transformer", LetterCounts)
    monkeypatch.setattr(regret, "_MEASURED_ROUNDS", np.array([1, 10, 20]))
    monkeypatch.setattr(regret, "FITTED_FROM", 10)
    for grid in ("_TERMS", "_ONLINE_RATES", "_ONLINE_LSTM_RATES"):  # other tests search them
        monkeypatch.setattr(f"fopu._paper.plan.{grid}", (1.0,))
    out = tmp_path / "out"
    command = ["reproduce", "--dataset", "news", "--data", data, "-o", out, "--quick"]
    command += ["--jobs", 1, "--epochs", 2]
    run_cli(*command)

    rows = rows_of(out / "results.csv")
    cells = [(row["setting"], row["model"], row["risk"], row["labels"]) for row in rows]
    fair_or_not = product(SETTINGS, MODELS, ["upu", "nnpu"], ["none", "oracle", "reports"])
    assert sorted(cells) == sorted([*fair_or_not, *product(SETTINGS, MODELS, ["pn"], ["none"])])
    assert all(0 <= float(row[name]) <= 2 for row in rows for name in ("f1", "dp", "eod", "recall"))
    assert max(float(row["f1"]) for row in rows) > 0.6
    tables = (out / "tables.md").read_text("utf-8")
    assert tables.count("\n## ") == 8
    assert "| 0.778 / 0.082 / 0.055 |" in tables  # the paper's Table 1: NELA, linear, uPU
    for name in ("figure-2.png", "figure-3.png", "regret.png"):
        assert (out / name).read_bytes().startswith(b"\x89PNG")

    journal = out / "journal.jsonl"
    journal.write_text("\n".join(journal.read_text().splitlines()[:-2]))
    again = run_cli(*command)
    assert [line for line in again.err.splitlines() if "fits" in line] == [
        "online bert, searching: 1 fits",
        "fopu, default: 1 fits",
    ]
    assert rows_of(out / "results.csv") == rows


def test_the_slowest_models_can_have_fewer_rows_and_seeds(run_cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "Transformer", LetterCounts)
    fine_tuned = []

    def moderator(fine_tune=None, **settings):
        fine_tuned.append(fine_tune)
        return Moderator(**settings)

    monkeypatch.setattr(products, "Moderator", moderator)
    run_cli(
        *("reproduce", "--dataset", "news", "--data", data, "-o", tmp_path / "out", "--jobs", 1),
        *("--only", "bert,distilbert,default,fine-tuned", "--seeds", 2, "--search-seeds", 1),
        *("--epochs", 1, "--bert-rows", 100, "--fine-tune-seeds", 1),
    )
    tables = (tmp_path / "out" / "tables.md").read_text("utf-8")
    assert "| distilbert | 200 |" in tables
    assert "| bert | 100 |" in tables
    assert (fine_tuned.count("minilm"), fine_tuned[-1]) == (1, "minilm")
    best = tables.split("\n## ")[1]
    assert "| fopu, fine-tuned | reports | 1 |" in best
    assert " distilbert," in best
    assert " bert," not in best  # It saw other rows.


def test_flipping_hidden_labels_changes_nothing_in_a_reports_cell(data, tmp_path, monkeypatch):
    """From the estimate of the report rate to the choice of grid point and checkpoint."""
    dataset = load_dataset("news", data, tmp_path)
    (*_, test), reported = drawn = splits.draw(dataset, 0.5, seed=0)
    monkeypatch.setattr(splits, "draw", lambda *_: drawn)
    hidden = ~reported
    hidden[test] = False
    journal = Journal(tmp_path / "journal.jsonl", 1, silent)

    def runs(labels):
        plan = Plan(parts=("linear",), seeds=1, epochs=10, doc2vec_epochs=5)
        return runner.run_plan(replace(dataset, labels=labels), plan, journal).runs

    honest, flipped = runs(dataset.labels), runs(dataset.labels ^ hidden)
    assert {cell: honest[cell] == flipped[cell] for cell in honest} == {
        cell: cell.blind for cell in honest
    }


def test_a_researchers_table_loss_and_term_an_edit_of_them_and_two_processes(run_cli, tmp_path):
    random = np.random.default_rng(0)
    size, team = random.normal(size=600), random.choice(["red", "blue"], 600, p=[0.4, 0.6])
    label = size + (team == "red") + random.normal(size=600) > 1
    columns = {"size": size, "shirt": team, "group": team, "label": label}
    write_table(tmp_path / "mine.csv", pa.table(columns))
    idea, out = tmp_path / "idea.py", tmp_path / "out"

    def results(term, out=out, jobs=1):
        idea.write_text(f"loss = lambda z: (1 - z) ** 2\nterm = lambda group, rest: {term}\n")
        run_cli(
            *("reproduce", "--dataset", "wiki", "--data", tmp_path / "mine.csv", "-o", out),
            *("--only", "linear,default", "--seeds", 2, "--search-seeds", 1),
            *("--epochs", 2, "--jobs", jobs),
            *("--loss", f"{idea}:loss", "--fairness-term", f"{idea}:term"),
        )
        rows = rows_of(out / "results.csv")
        assert {row["seed"] for row in rows} == {"0", "1"}
        return {
            kind: [r["cut"] for r in rows if r["labels"] == kind] for kind in ("none", "oracle")
        }

    first, second = results("abs(group.tpr - rest.tpr)"), results("9 * group.fpr")
    results("9 * group.fpr", tmp_path / "in parallel", jobs=2)
    assert rows_of(tmp_path / "in parallel" / "results.csv") == rows_of(out / "results.csv")
    assert first["none"] == second["none"]
    assert first["oracle"] != second["oracle"]
    tables = (out / "tables.md").read_text("utf-8")
    assert tables.startswith("# Results on mine\n\nThe group is the rows whose group is 'red'")
    assert "loss = loss, fairness_term = term" in tables
    assert "| fopu, default | reports |" in tables
    assert "| pn, true labels |" in tables
    assert "paper: " not in tables


def silent(*stage):
    return nullcontext(lambda done: None)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--only", "gpt"], "A part is one of"),
        (["--seeds", 0], "--seeds"),
        (["--loss", "focal"], "FILE.py:NAME"),
        (["--group", "up", "--group-column", "leaning"], "No row's leaning is 'up'"),
    ],
)
def test_bad_options_are_refused_before_any_work(run_cli, data, tmp_path, options, complaint):
    out = tmp_path / "out"
    command = ["reproduce", "--dataset", "news", "--data", data, "-o", out, *options]
    assert complaint in run_cli(*command, expect=2).err
    assert not out.exists()
