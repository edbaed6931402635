"""fopu and its peers on a labelled file, as reports turn rare, uneven, false, hostile or late.

Only the simulated reports and verdicts are learned from. The labels measure the result.
"""

import argparse
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from _fopu import Fopu
from _peers import CACHE, Peers
from _trials import (
    Condition,
    Corpus,
    Method,
    calibration_error,
    f1,
    gap,
    mcc,
    print_table,
    splits,
)

from fopu._base.errors import FopuError, FopuWarning

USUAL = "half reported"
CONDITIONS = {
    USUAL: Condition(),
    "all reported": Condition(rate=1.0),
    "1 in 10 reported": Condition(rate=0.1),
    "1 in 20 reported": Condition(rate=0.05),
    "1% positives": Condition(prevalence=0.01),
    "group under-reported": Condition(group_rate=0.25),
    "group over-reported": Condition(group_rate=0.9),
    "false reports": Condition(false_share=0.25),
    "brigade": Condition(brigade=0.3),
    "late reports": Condition(lag=2000),
    "false reports + verdicts": Condition(false_share=0.25, verdicts_on="reports"),
    "1 in 10 + verdicts": Condition(rate=0.1, verdicts_on="suspects"),
}
STRENGTHS = (0.0, 0.3, 1.0, 3.0)


class Result(NamedTuple):
    """Means over seeds of out-of-fold figures, and what each trained model said of its stream."""

    f1: float
    gap: float
    mcc: float
    flagged: float
    calibration_error: float
    prevalence: float
    mean_score: float
    summaries: list[Any]


def evaluate(
    method: Method, condition: Condition, corpus: Corpus, seeds: int, folds: int
) -> Result:
    figures, summaries = [], []
    for seed in range(seeds):
        tested = []
        for stream, held in splits(condition.stream(corpus, seed), folds):
            outcome = method(condition.reviewed(stream, method, corpus), held)
            tested.append((held, outcome.score, outcome.flagged))
            summaries.append(outcome.summary)
        rows, score, flagged = map(np.concatenate, zip(*tested, strict=True))
        label = corpus.label[rows]
        quality = f1(label, flagged), gap(label, flagged, corpus.group[rows])
        shares = flagged.mean(), calibration_error(label, score), label.mean(), score.mean()
        figures.append((*quality, mcc(label, flagged), *shares))
    return Result(*np.mean(figures, axis=0), summaries)


def print_comparison(results: dict[str, dict[str, Result]]) -> None:
    methods = list(next(iter(results.values())))
    for title, figure, shown in (
        ("F1", "f1", methods),
        ("MCC", "mcc", methods),
        ("Share flagged", "flagged", methods),
        ("Gap, |ΔTPR| + |ΔFPR|", "gap", methods),
        # Fairlearn's flags are drawn at random from the logistic scores: it has none of its own.
        ("Calibration error", "calibration_error", [m for m in methods if m != "Fairlearn"]),
    ):
        rows = (
            [name, *(getattr(by_method[method], figure) for method in shown)]
            for name, by_method in results.items()
        )
        print_table(title, ["condition", *shown], rows)


def print_findings(results: dict[str, Result]) -> None:
    def mean(result: Result, figure: str) -> float:
        known = [value for each in result.summaries if (value := getattr(each, figure)) is not None]
        return float(np.mean(known)) if known else np.nan

    def alarms(result: Result) -> str:
        raised = [
            {notice.group for notice in summary.notices if notice.kind == "brigade"}
            for summary in result.summaries
        ]
        named = ", ".join(sorted(set().union(*raised)))
        return f"{sum(map(bool, raised))} of {len(raised)}" + (f" ({named})" if named else "")

    header = ["report rate", "its estimate", "prevalence", "its estimate", "mean score", "alarms"]
    rows = (
        [
            name,
            *(CONDITIONS[name].rate, mean(result, "report_rate")),
            *(result.prevalence, mean(result, "prevalence"), result.mean_score),
            alarms(result),
        ]
        for name, result in results.items()
    )
    print_table("What fopu found", ["condition", *header], rows)


def run(options: argparse.Namespace) -> None:
    corpus = Corpus.read(
        options.file, options.text, options.label, options.group, options.group_column
    )
    fopu = Fopu(corpus, group_from_column=options.group_column is not None)
    peers = Peers(corpus, options.cache)
    measure = partial(evaluate, corpus=corpus, seeds=options.seeds, folds=options.folds)

    results: dict[str, dict[str, Result]] = defaultdict(dict)
    for name in options.only or CONDITIONS:
        condition = CONDITIONS[name]
        methods = {"fopu": partial(fopu, lag=condition.lag)}
        if not options.no_peers:
            first_fold, _ = next(splits(condition.stream(corpus, 0), options.folds))
            methods |= peers.tuned(first_fold)
        for method_name, method in methods.items():
            results[name][method_name] = measure(method, condition)
    print_comparison(results)
    print_findings({name: by_method["fopu"] for name, by_method in results.items()})

    if USUAL in results:
        default = results[USUAL].pop("fopu")
        sweep = {
            each: default if each == 1 else measure(partial(fopu, strength=each), CONDITIONS[USUAL])
            for each in STRENGTHS
        }
        rows = ([f"{strength:g}", result.f1, result.gap] for strength, result in sweep.items())
        print_table("Fairness strength", ["strength", "F1", "gap"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", type=Path, help="posts with true labels, in any format that fopu reads")
    add("--text", default="text", help="the column of posts")
    add("--label", default="label", help="the column of true labels")
    add("--group", default="sexuality", help="a built-in group, or a value of --group-column")
    add("--group-column")
    add(
        "--only",
        nargs="+",
        choices=CONDITIONS,
        metavar="CONDITION",
        help="; ".join(CONDITIONS).replace("%", "%%"),
    )
    add("--seeds", type=int, default=2, help="how many times to draw the reports")
    add("--folds", type=int, default=3)
    add("--no-peers", action="store_true")
    add("--cache", type=Path, default=CACHE, help="the peers' scores")
    options = parser.parse_args()
    if options.seeds < 1 or options.folds < 2:
        parser.error("it takes at least one seed and two folds")
    warnings.simplefilter("ignore", FopuWarning)  # the notices are counted instead
    try:
        run(options)
    except FopuError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
