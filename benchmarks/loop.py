"""fopu and its peers when their flags are acted on, so that a flagged post is never reported.

Each method learns the start of a labelled file, with half of its positives reported. Period by
period its flags then hide posts, and it learns from what is left. The rest of the file tests it.
"""

import argparse
import warnings
from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from _fopu import Fopu
from _peers import CACHE, Peers
from _trials import (
    FLAG_FIGURES,
    Condition,
    Corpus,
    Method,
    Outcome,
    Stream,
    flag_figures,
    print_table,
)

from fopu import FopuError, FopuWarning

START, END = 0.15, 0.75  # of the loop, as shares of the file
LOOPS = ("nothing hidden", "flags hide posts", "and moderators judge them")


def acted_on(
    stream: Stream, method: Method, periods: np.ndarray, truth: np.ndarray | None
) -> Stream:
    """The stream with each flagged post hidden. Given the `truth`, those also get a verdict."""
    stream = Stream(*map(np.copy, stream))
    for start, stop in pairwise(periods):
        hidden = start + np.flatnonzero(
            method(stream.part(slice(start)), stream.rows[start:stop]).flagged
        )
        stream.hidden[hidden], stream.reported[hidden] = True, False
        if truth is not None:
            stream.verdicts[hidden] = truth[stream.rows[hidden]]
    return stream


def dropping_hidden(method: Method, stream: Stream, rows: np.ndarray) -> Outcome:
    return method(stream.part(~stream.hidden | ~np.isnan(stream.verdicts)), rows)


def reporting_hidden(method: Method, stream: Stream, rows: np.ndarray) -> Outcome:
    return method(stream._replace(reported=stream.reported | stream.hidden), rows)


def run(corpus: Corpus, options: argparse.Namespace) -> None:
    fopu, peers, runs = Fopu(corpus), Peers(corpus, options.cache), defaultdict(list)
    periods = (np.linspace(START, END, options.periods + 1) * len(corpus.label)).astype(int)
    for seed in range(options.seeds):
        whole = Condition().stream(corpus, seed)
        stream, held = whole.part(slice(periods[-1])), whole.rows[periods[-1] :]
        label, methods = corpus.label[held], {"fopu": fopu}
        if not options.no_peers:
            tuned = peers.tuned_for_correlation(stream)
            methods |= {name: partial(dropping_hidden, each) for name, each in tuned.items()}
            methods["logistic, hidden as reported"] = partial(reporting_hidden, tuned["logistic"])
        for name, method in methods.items():
            left = (acted_on(stream, method, periods, truth) for truth in (None, corpus.label))
            for loop, learned in zip(LOOPS, [stream, *left], strict=True):
                runs[loop, name].append(flag_figures(label, method(learned, held)))
    for loop in LOOPS:
        print_table(
            loop.capitalize(),
            ["method", *FLAG_FIGURES],
            ([name, *np.mean(runs[loop, name], axis=0)] for name in methods),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", type=Path, help="posts with the columns text and label")
    add("--periods", type=int, default=6, help="how often each method learns on")
    add("--seeds", type=int, default=2, help="how many times to draw the reports")
    add("--no-peers", action="store_true")
    add("--cache", type=Path, default=CACHE, help="the peers' scores")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)
    try:
        run(Corpus.read(options.file), options)
    except FopuError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
