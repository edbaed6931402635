"""`fopu reproduce`: the paper's tables and figures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from fopu._base.errors import require
from fopu._cli.grouping import with_groups
from fopu._cli.options import option
from fopu._cli.printing import progress_bar, say, tell

_DATASETS = "wiki, toxicchat, nela, news (a stand-in for nela), adult, davidson, or your own name."
_DATA = "The published files' folder, or any labelled table. By default it is downloaded."
_PARTS = (
    "Some of these, with commas between: linear, mlp, lstm, bert, distilbert, penalty (Table 4), "
    "sweep (Figure 3), regret, rivals (App. H), and fopu's own models: default, fine-tuned. "
    "[default: all but fine-tuned]"
)


def _count(name: str, meaning: str) -> Any:
    return option(name, "N", meaning, min=1, max=1000)


def _rows(name: str, meaning: str) -> Any:
    return option(name, "N", meaning, min=100)


def _function(name: str, replaced: str) -> Any:
    return option(name, "FILE.py:NAME", f"Your function, for {replaced}.")


@dataclass(frozen=True)
class OwnTable:
    """A group of options, for `with_groups`: the fields of a `Layout`."""

    text: Annotated[
        str | None,
        option("text", "COL", "The texts. If there are none, all other columns are features."),
    ] = None
    label: Annotated[str, option("label", "COL", "The true labels, or lists of votes.")] = "label"
    group_column: Annotated[
        str | None, option("group-column", "COL", "Each row's group. [default: group]")
    ] = None
    group: Annotated[str | None, option("group", "VALUE", "The group; of two, the smaller.")] = None
    against: Annotated[str | None, option("against", "VALUE", "Compare with this group only.")] = (
        None
    )


@dataclass(frozen=True)
class Changes:
    """A group of options, for `with_groups`: those given replace these fields of the `Plan`."""

    cut_at_zero: Annotated[
        bool, option("cut-at-zero", None, "Flag scores above 0, as the paper does: choose no cut.")
    ] = False
    seeds: Annotated[int | None, _count("seeds", "Runs of each cell. [default: 10]")] = None
    network_seeds: Annotated[
        int | None, _count("network-seeds", "Fewer for offline networks and regret.")
    ] = None
    fine_tune_seeds: Annotated[int | None, _count("fine-tune-seeds", "Fewer for fine-tuning.")] = (
        None
    )
    search_seeds: Annotated[int | None, _count("search-seeds", "Fewer to search the grids.")] = None
    epochs: Annotated[int | None, _count("epochs", "Of offline training. [default: 50]")] = None
    doc2vec_epochs: Annotated[
        int | None, _count("doc2vec-epochs", "Of Doc2Vec. [default: 100]")
    ] = None
    transformer_rows: Annotated[
        int | None, _rows("transformer-rows", "Give BERT and DistilBERT a sample of the rows.")
    ] = None
    bert_rows: Annotated[int | None, _rows("bert-rows", "Fewer for BERT, the slower.")] = None


@with_groups
def reproduce(
    *,
    output: Annotated[Path, option("output", "DIR", "A stopped run goes on from it.", "-o")],
    dataset: Annotated[str | None, option("dataset", "NAME", _DATASETS)] = None,
    data: Annotated[Path | None, option("data", "PATH", _DATA)] = None,
    own_table: OwnTable,
    loss: Annotated[str | None, _function("loss", "the double hinge")] = None,
    fairness_term: Annotated[str | None, _function("fairness-term", "the paper's term")] = None,
    quick: Annotated[bool, option("quick", None, "Every model, a sample, one seed.")] = False,
    only: Annotated[str | None, option("only", "PARTS", _PARTS)] = None,
    changes: Changes,
    jobs: Annotated[int | None, _count("jobs", "Processes. [default: one for each core]")] = None,
) -> None:
    """Run the paper's experiments, and write its tables and figures."""
    for module in ("matplotlib", "torch"):
        require(module, "reproduce")
    from fopu._paper.data.loading import load_dataset
    from fopu._paper.data.own_table import Layout
    from fopu._paper.journal import Journal
    from fopu._paper.plan import QUICK, Plan
    from fopu._paper.report import write_results
    from fopu._paper.runner import run_plan
    from fopu._paper.user_code import UserFunction

    chosen: dict[str, Any] = vars(changes) | {
        "parts": only and tuple(part.strip().lower() for part in only.split(",")),
        "loss": loss and UserFunction.load(loss),
        "fairness_term": fairness_term and UserFunction.load(fairness_term),
    }
    plan = replace(QUICK if quick else Plan(), **{name: it for name, it in chosen.items() if it})
    layout = None if own_table == OwnTable() else Layout(**vars(own_table))
    rows = load_dataset(dataset, data, output, layout)
    output.mkdir(parents=True, exist_ok=True)
    results = run_plan(rows, plan, Journal(output / "journal.jsonl", jobs or -1, _progress))
    for path in write_results(results, output):
        say(f"Wrote {path}")


@contextmanager
def _progress(stage: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    tell(f"{stage}: {total:,} {unit}")  # A run takes hours, so its log shows the stages too.
    with progress_bar(stage, total, unit) as advance:
        yield advance
