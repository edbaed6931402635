"""What fopu loses to a change of topic, and to identity-blind scoring.

Half the positives are reported, at random. The labels only measure the result.
"""

import argparse
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
from _trials import Condition, Corpus, Stream, f1, gap, print_table, splits

from fopu import Moderator
from fopu._base.errors import FopuError, FopuWarning

FOLDS = 3
CHECKPOINTS = (1000, 2000, 5000, 10_000, 15_000)


def learn(model: Moderator, corpus: Corpus, stream: Stream) -> Moderator:
    return model.learn(corpus.texts.take(stream.rows), stream.reported)


def drift(veteran: Moderator, after: Corpus, seed: int) -> list[list[float]]:
    """By checkpoint: F1 of a model that learned another topic first, of a new one, and notices."""
    stream, held = next(splits(Condition().stream(after, seed), 4))
    models, figures = (deepcopy(veteran), Moderator()), []
    for start, stop in zip((0, *CHECKPOINTS), CHECKPOINTS, strict=False):
        if stop > len(stream.rows):
            break
        for model in models:
            learn(model, after, stream.part(slice(start, stop)))
        scores = [f1(after.label[held], model.flag(after.texts.take(held))) for model in models]
        figures.append([*scores, *map(reports_drift, models)])
    return figures


def reports_drift(model: Moderator) -> bool:
    return any(notice.kind == "drift" for notice in model.summary().notices)


def run(corpus: Corpus, after: Corpus | None, seed: int) -> None:
    stream = Condition().stream(corpus, seed)
    flagged = {blind: np.zeros(len(corpus.label), bool) for blind in (False, True)}
    veterans = []
    for seen, held in splits(stream, FOLDS):
        models = {blind: learn(Moderator(identity_blind=blind), corpus, seen) for blind in flagged}
        for blind, model in models.items():
            flagged[blind][held] = model.flag(corpus.texts.take(held))
        veterans.append(models[True])

    if after:
        print_drift(veterans, after, seed)
    print_blindness(corpus, {"default": flagged[True], "reading the terms": flagged[False]})


def print_drift(veterans: list[Moderator], after: Corpus, seed: int) -> None:
    runs = len(veterans)
    sums = np.sum([drift(model, after, seed + run) for run, model in enumerate(veterans)], axis=0)
    rows = [[0, np.nan, np.nan, f"{sum(map(reports_drift, veterans))} of {runs}", "n/a"]]
    for checkpoint, (old, new, *notices) in zip(
        CHECKPOINTS, np.reshape(sums, (-1, 4)), strict=False
    ):
        rows.append(
            [f"{checkpoint:,}", old / runs, new / runs, *(f"{n:g} of {runs}" for n in notices)]
        )
    header = ["rows of the new topic", "F1", "F1, fresh model", "notices", "notices, fresh model"]
    print_table("Drift", header, rows)


def print_blindness(corpus: Corpus, flags: dict[str, np.ndarray]) -> None:
    _, label, group = corpus
    rows = (
        [
            name,
            *(f1(label, flagged), gap(label, flagged, group)),
            *(flagged[label].mean(), flagged[label & group].mean()),
        ]
        for name, flagged in flags.items()
    )
    print_table("Identity-blind", ["model", "F1", "gap", "recall", "recall in the group"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="posts with the columns text and label")
    parser.add_argument("--then", type=Path, help="such a file on another topic, to measure drift")
    parser.add_argument("--group", default="sexuality", help="a built-in group")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)  # the notices are counted instead
    try:
        after = Corpus.read(options.then) if options.then else None
        run(Corpus.read(options.file, group=options.group), after, options.seed)
    except FopuError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
