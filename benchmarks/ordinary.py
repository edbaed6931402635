"""An ordinary community: few reports, late reports, a raid, and a wave of new abuse.

Reports are drawn at random from the labels, which otherwise only measure the result.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import numpy as np
import pyarrow as pa
from _trials import Condition, Corpus, Stream, mcc, print_table, splits

from fopu import FopuWarning, Moderator

RARE = 0.015
POSTS, SURGE, NEW_ABUSE = 20_000, 1000, 100


def figures(model: Moderator, corpus: Corpus, rows: np.ndarray) -> list[float]:
    label, flagged = corpus.label[rows], model.flag(corpus.texts.take(rows))
    return [model.summary().reports, mcc(label, flagged), flagged.mean(), flagged[label].mean()]


def learned(corpus: Corpus, stream: Stream) -> Moderator:
    return Moderator().learn(corpus.texts.take(stream.rows), stream.reported, ids=stream.rows)


def quiet(corpus: Corpus, seed: int) -> Iterator[tuple[str, list[float]]]:
    for rate in (0.02, 0.05, 0.2):
        seen, held = next(splits(Condition(rate, prevalence=RARE).stream(corpus, seed), 3))
        name = f"{RARE:.1%} abuse, {rate:.0%} of it reported"
        yield name, figures(learned(corpus, seen), corpus, held)


def upset(corpus: Corpus, other: Corpus, seed: int) -> Iterator[tuple[str, list[float]]]:
    random = np.random.default_rng([seed, 1])
    stream, held = next(splits(Condition().stream(corpus, seed), 3))
    past, then = stream.part(slice(POSTS)), stream.part(slice(POSTS, POSTS + SURGE))
    usual, texts = learned(corpus, past), corpus.texts.take(then.rows)
    yield "half reported, on time", figures(usual, corpus, held)

    for share in (0.5, 0.9):
        late = past.reported & (random.random(POSTS) < share)
        model = learned(corpus, past._replace(reported=past.reported & ~late))
        model.correct(corpus.texts.take(past.rows[late]), ids=past.rows[late])
        yield f"{share:.0%} of reports late, in bulk", figures(model, corpus, held)

    raided = deepcopy(usual).learn(texts, then.reported | (random.random(SURGE) < 0.5))
    yield "a raid", figures(raided, corpus, held)

    abuse = other.texts.filter(other.label).unique()
    abuse, order = abuse.take(random.permutation(len(abuse))), random.permutation(SURGE + NEW_ABUSE)
    reported = np.append(then.reported, random.random(NEW_ABUSE) < 0.5)
    mixed = pa.concat_arrays([texts, abuse[:NEW_ABUSE]])
    waved = deepcopy(usual).learn(mixed.take(order), reported[order])
    yield "a wave", [*figures(waved, corpus, held)[:3], waved.flag(abuse[NEW_ABUSE:]).mean()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="posts with the columns text and label")
    parser.add_argument("wave", type=Path, help="such a file with abuse of another kind")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)
    corpus, other, runs = Corpus.read(options.file), Corpus.read(options.wave), defaultdict(list)
    for seed in range(options.seeds):
        for name, found in (*quiet(corpus, seed), *upset(corpus, other, seed)):
            runs[name].append(found)
    rows = ([name, *np.mean(each, axis=0)] for name, each in runs.items())
    print_table("An ordinary community", ["", "reports", "MCC", "flagged", "recall"], rows)


if __name__ == "__main__":
    main()
