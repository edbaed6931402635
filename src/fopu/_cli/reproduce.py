"""`fopu reproduce`: the paper's tables and figures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fopu._base.errors import require
from fopu._cli.options import option
from fopu._cli.printing import progress_bar, say, tell


def _count(meaning: str, least: int = 1, most: int = 1000) -> Any:
    return typer.Option(help=meaning, min=least, max=most, metavar="N", show_default=False)


def reproduce(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder. A stopped run goes on from it.")
    ],
    dataset: Annotated[
        str | None,
        typer.Option(
            help="wiki, toxicchat, nela, news (a stand-in for nela), adult, davidson, or a name "
            "for your own table."
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            help="The published files' folder, or any labelled table. "
            "By default the data set is downloaded."
        ),
    ] = None,
    text: Annotated[
        str | None,
        option("text", "COL", "The texts. If there are none, all other columns are features."),
    ] = None,
    label: Annotated[str, option("label", "COL", "The true labels, or lists of votes.")] = "label",
    group_column: Annotated[
        str | None, option("group-column", "COL", "Each row's group. [default: group]")
    ] = None,
    group: Annotated[
        str | None, option("group", "VALUE", "The group to measure. Of two, the smaller.")
    ] = None,
    against: Annotated[
        str | None, option("against", "VALUE", "Compare it with this group, not all the others.")
    ] = None,
    loss: Annotated[
        str | None, option("loss", "FILE.py:NAME", "Your function, for the double hinge.")
    ] = None,
    fairness_term: Annotated[
        str | None, option("fairness-term", "FILE.py:NAME", "Your function, for the paper's term.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Every model, on a sample and with one seed.")
    ] = False,
    only: Annotated[
        str | None,
        typer.Option(
            help="Some of these, with commas between: linear, mlp, lstm, bert, distilbert, "
            "penalty (Table 4), sweep (Figure 3), regret, rivals (App. H), and fopu's own "
            "models: default, fine-tuned. [default: all but fine-tuned]",
            metavar="PARTS",
        ),
    ] = None,
    cut_at_zero: Annotated[
        bool,
        typer.Option(
            "--cut-at-zero",
            help="Flag scores above 0, as the paper does, rather than choose the cut on the "
            "validation rows.",
        ),
    ] = False,
    seeds: Annotated[int | None, _count("Runs of each cell. [default: 10]")] = None,
    network_seeds: Annotated[int | None, _count("Fewer for offline networks and regret.")] = None,
    fine_tune_seeds: Annotated[int | None, _count("Fewer for fopu's fine-tuned model.")] = None,
    search_seeds: Annotated[int | None, _count("Search the grids on the first N seeds.")] = None,
    epochs: Annotated[int | None, _count("Of offline training. [default: 50]")] = None,
    doc2vec_epochs: Annotated[int | None, _count("Of Doc2Vec. [default: 100]")] = None,
    transformer_rows: Annotated[
        int | None, _count("Give BERT and DistilBERT a sample of the rows.", 100, 10**9)
    ] = None,
    bert_rows: Annotated[
        int | None, _count("A smaller sample for BERT, which is twice as slow.", 100, 10**9)
    ] = None,
    jobs: Annotated[int | None, _count("Processes. [default: one for each core]")] = None,
) -> None:
    """Run the paper's experiments, and write its tables and figures."""
    for module in ("matplotlib", "torch"):
        require(module, "reproduce")
    from fopu._paper.datasets import load_dataset
    from fopu._paper.own_table import Layout
    from fopu._paper.plan import Plan
    from fopu._paper.report import write_results
    from fopu._paper.runner import run_plan
    from fopu._paper.user_code import UserFunction

    chosen: dict[str, Any] = {
        "parts": only and tuple(part.strip().lower() for part in only.split(",")),
        "cut_at_zero": cut_at_zero,
        "seeds": seeds,
        "network_seeds": network_seeds,
        "fine_tune_seeds": fine_tune_seeds,
        "search_seeds": search_seeds,
        "epochs": epochs,
        "doc2vec_epochs": doc2vec_epochs,
        "transformer_rows": transformer_rows,
        "bert_rows": bert_rows,
        "loss": loss and UserFunction.load(loss),
        "fairness_term": fairness_term and UserFunction.load(fairness_term),
    }
    changes = {name: value for name, value in chosen.items() if value}
    plan = replace(Plan.quick() if quick else Plan(), **changes)
    rows = load_dataset(dataset, data, output, Layout(text, label, group_column, group, against))
    output.mkdir(parents=True, exist_ok=True)
    results = run_plan(rows, plan, output, jobs or -1, _progress)
    for path in write_results(results, output):
        say(f"Wrote {path}")


@contextmanager
def _progress(stage: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    tell(f"{stage}: {total:,} {unit}")  # A run takes hours, so its log shows the stages too.
    with progress_bar(stage, total, unit) as advance:
        yield advance
