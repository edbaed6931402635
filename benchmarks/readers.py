"""fopu and its peers when real people decide what to report.

Each file has a `text` column and a `votes` column: a list with a 0 or 1 from each person who judged
the post. One of them, drawn anew for each post, is the reader, and reports half of what they object
to. The majority of the others is the truth, which only measures the result.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from _fopu import Fopu
from _peers import CACHE, Peers
from _trials import FLAG_FIGURES, Corpus, Outcome, Stream, flag_figures, print_table, thinned

from fopu import FopuWarning

REPORT_RATE = 0.5
SHARE_LEARNED = 0.75


def read_by_people(
    votes: list[list[int]], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Whether the reader objects to each post, and whether most others do. A coin breaks ties."""
    shuffled = [random.permutation(each) for each in votes]
    others = np.array([each[1:].mean() for each in shuffled])
    truth = (others > 0.5) | ((others == 0.5) & (random.random(len(votes)) < 0.5))
    return np.array([each[0] == 1 for each in shuffled]), truth


def run(path: Path, options: argparse.Namespace) -> None:
    table = pq.read_table(path, columns=["text", "votes"])
    label = np.zeros(len(table), bool)  # filled anew for each seed, so that encodings are shared
    corpus = Corpus(table["text"].combine_chunks(), label, np.zeros(len(table), bool))
    fopu, peers = Fopu(corpus), Peers(corpus, options.cache)
    runs, positives = defaultdict(list), []
    for seed in range(options.seeds):
        random = np.random.default_rng(seed)
        objects, label[:] = read_by_people(table["votes"].to_pylist(), random)
        rows = random.permutation(len(label))
        if label.mean() > 0.5:
            rows = rows[thinned(label[rows], options.prevalence, random)]
        seen, held = np.split(rows, [int(SHARE_LEARNED * len(rows))])
        stream = Stream.of(seen, objects[seen] & (random.random(len(seen)) < REPORT_RATE))
        methods = {"fopu": fopu} | ({} if options.no_peers else peers.tuned_for_correlation(stream))
        for name, method in methods.items():
            runs[name].append(flag_figures(label[held], method(stream, held)))
        alone = Outcome(objects[held], objects[held])
        runs["the reader's own judgement"].append(flag_figures(label[held], alone))
        positives.append(label[rows].mean())
    print_table(
        f"{path.stem}, {np.mean(positives):.0%} positive",
        ["method", *FLAG_FIGURES],
        ([name, *np.mean(each, axis=0)] for name, each in runs.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", type=Path, nargs="+", help="Parquet")
    add("--prevalence", type=float, default=0.15, help="to thin to, where most posts are positive")
    add("--seeds", type=int, default=3, help="how many times to draw the readers")
    add("--no-peers", action="store_true")
    add("--cache", type=Path, default=CACHE, help="the peers' scores")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)
    for path in options.files:
        run(path, options)


if __name__ == "__main__":
    main()
