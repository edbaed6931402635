"""fopu on a Transformer, beside the same model run plainly through Transformers.

The cache starts empty. fopu learns some posts, with half of the abuse reported. Then both score
others, taking turns so that they meet the same load. Times are processor time.
"""

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import transformers
from _trials import mcc, print_table
from starting import CHARACTERS, REPORT_RATE, SENTENCES

from fopu import FopuWarning, Moderator

POSTS_IN_A_TURN = 200


def timed(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = time.process_time()
    return job(*arguments), time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--base", default="unitary/toxic-bert")
    parser.add_argument("--learned", type=int, default=3000)
    parser.add_argument("--scored", type=int, default=2000)
    options = parser.parse_args()
    cache = tempfile.TemporaryDirectory()
    os.environ["FOPU_CACHE"] = cache.name
    warnings.simplefilter("ignore", FopuWarning)

    posts = pd.read_parquet(options.file).sample(options.learned + options.scored, random_state=0)
    texts, label = posts.text.str[:CHARACTERS].tolist(), posts.label.to_numpy() == 1
    reported = label & (np.random.default_rng(0).random(len(label)) < REPORT_RATE)
    past, future = slice(options.learned), slice(options.learned, None)
    pipeline = transformers.pipeline("text-classification", options.base, truncation=True)
    model = Moderator(base=options.base)

    def plain(texts: list[str]) -> np.ndarray:
        """A post at a time: on a processor, padding makes batches slower."""
        return np.array([each["score"] > 0.5 for each in pipeline(texts)])

    def labelled(texts: list[str]) -> np.ndarray:
        """Whether any of the base's labels is flagged in fopu, and whether the post is."""
        found = model.assess(texts)
        return np.array([np.any([it.flagged for it in found.reasons.values()], 0), found.flagged])

    _, learning = timed(model.learn, texts[past], reported[past])
    turns = [
        [timed(job, texts[start : start + POSTS_IN_A_TURN]) for job in (plain, labelled)]
        for start in range(options.learned, len(texts), POSTS_IN_A_TURN)
    ]
    theirs, (kept, ours) = (np.hstack([turn[side][0] for turn in turns]) for side in (0, 1))
    slow, fast = (options.scored / sum(turn[side][1] for turn in turns) for side in (0, 1))
    threats = plain(SENTENCES["threats"])
    print_table(
        f"{label.mean():.1%} of the posts are abuse, and the base flags {theirs.mean():.1%}",
        ["", "posts a second", "times", "MCC", "of the base's flags kept", "of its threats"],
        [
            ["plain", slow, 1.0, mcc(label[future], theirs), "", ""],
            ["fopu, learning", (rate := options.learned / learning), rate / slow, "", "", ""],
            [
                "fopu, scoring",
                fast,
                fast / slow,
                mcc(label[future], ours),
                f"{kept[theirs].sum()} of {theirs.sum()}",
                f"{labelled(SENTENCES['threats'])[0, threats].sum()} of {threats.sum()}",
            ],
        ],
    )


if __name__ == "__main__":
    main()
