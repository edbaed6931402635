"""`fopu reproduce`: the paper's tables and figures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fopu._base.errors import require
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional, switch
from fopu._cli.printing import progress_bar, say, tell

_PARTS = (
    "Some of these, with commas between: linear, mlp, lstm, bert, distilbert, penalty (Table 4), "
    "sweep (Figure 3), regret, rivals (App. H), and fopu's own models: default, fine-tuned. "
    "[default: all but fine-tuned]"
)
_count = partial(optional, "N", min=1, max=1000)
_rows = partial(optional, "N", min=100)


@dataclass(frozen=True)
class OwnTable:
    """A group of options, for `with_groups`: the fields of a `Layout`."""

    text: str | None = optional("COL", "The texts. Without any, all other columns are features.")
    label: str = optional("COL", "The true labels, or lists of votes.", "label")
    group_column: str | None = optional("COL", "Each row's group. [default: group]")
    group: str | None = optional("VALUE", "The group to measure. Of two, the smaller.")
    against: str | None = optional("VALUE", "Compare it with this group, not all the others.")


@dataclass(frozen=True)
class Changes:
    """A group of options, for `with_groups`: those given replace these fields of the `Plan`."""

    cut_at_zero: bool = switch("Flag scores above 0, as the paper does, rather than choose a cut.")
    seeds: int | None = _count("Runs of each cell. [default: 10]")
    network_seeds: int | None = _count("Fewer for offline networks and regret.")
    fine_tune_seeds: int | None = _count("Fewer for fopu's fine-tuned model.")
    search_seeds: int | None = _count("Search the grids on the first N seeds.")
    epochs: int | None = _count("Of offline training. [default: 50]")
    doc2vec_epochs: int | None = _count("Of Doc2Vec. [default: 100]")
    transformer_rows: int | None = _rows("Give BERT and DistilBERT a sample of the rows.")
    bert_rows: int | None = _rows("A smaller sample for BERT, which is twice as slow.")


@with_groups
def reproduce(
    *,
    output: Annotated[Path, option("output", "DIR", "A stopped run goes on from it.", "-o")],
    dataset: str | None = optional(
        "NAME", "wiki, toxicchat, nela, news (a stand-in for nela), adult, davidson, or your own."
    ),
    data: Path | None = optional(
        "PATH", "The published files' folder, or any labelled table. By default it is downloaded."
    ),
    own_table: OwnTable,
    loss: str | None = optional("FILE.py:NAME", "Your function, for the double hinge."),
    fairness_term: str | None = optional("FILE.py:NAME", "Your function, for the paper's term."),
    quick: bool = switch("Every model, on a sample and with one seed."),
    only: str | None = optional("PARTS", _PARTS),
    changes: Changes,
    jobs: int | None = _count("Processes. [default: one for each core]"),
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
    layout = Layout(**vars(own_table))
    rows = load_dataset(dataset, data, output, None if layout == Layout() else layout)
    output.mkdir(parents=True, exist_ok=True)
    results = run_plan(rows, plan, Journal(output / "journal.jsonl", jobs or -1, _progress))
    for path in write_results(results, output):
        say(f"Wrote {path}")


@contextmanager
def _progress(stage: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    tell(f"{stage}: {total:,} {unit}")  # A run takes hours, so its log shows the stages too.
    with progress_bar(stage, total, unit) as advance:
        yield advance
