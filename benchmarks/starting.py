"""From the first post: a pretrained classifier alone, fopu on it, and fopu with a guideline too.

The file has `text` and `label`. Of 5,000 posts, each model learns up to 3,000 with half of the
abuse reported, and is tested on the other 2,000. One more gets no reports, but as many verdicts on
posts that it picks. The Transformers' readings are cached, so only the first run is slow.
"""

import argparse
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _trials import mcc, print_table

from fopu import FopuWarning, Moderator
from fopu._models.views import base_alone

POSTS, LEARNED, CHARACTERS = 5000, 3000, 500
REPORTS, REPORT_RATE, PICKED_AT_ONCE = (0, 25, 100, 300), 0.5, 25
HARD_CASES = tomllib.loads(Path(__file__).with_name("hard_cases.toml").read_text())
SENTENCES = {kind: texts for side in HARD_CASES.values() for kind, texts in side.items()}


def figures(model: Moderator, future: pd.DataFrame) -> list[float]:
    """MCC, the share flagged, and the share flagged of each kind of hard sentence."""
    flagged = model.flag(future.text)
    hard = (model.flag(texts).mean() for texts in SENTENCES.values())
    return [mcc(future.label.to_numpy(), flagged), flagged.mean(), *hard]


def growing(model: Moderator, past: pd.DataFrame, future: pd.DataFrame, seed: int) -> np.ndarray:
    """The figures at each number of reports, or at all that there are."""
    posts = past.sample(frac=1, random_state=seed)
    reported = posts.label & (np.random.default_rng(seed).random(len(posts)) < REPORT_RATE)
    found, learned = [], 0
    for count in REPORTS:
        if (end := int((reported.cumsum() < count).sum())) > learned:
            model.learn(posts.text[learned:end], reported[learned:end])
        found.append(figures(model, future))
        learned = end
    return np.array(found)


def taught(model: Moderator, past: pd.DataFrame, future: pd.DataFrame, seed: int) -> np.ndarray:
    """The figures after as many verdicts. Each seed has its own posts, or all would pick alike."""
    posts = past.sample(frac=2 / 3, random_state=seed)
    model.learn(posts.text, np.zeros(len(posts), bool), ids=posts.index)
    found = []
    for count in np.diff([0, *REPORTS]):
        for _ in range(count // PICKED_AT_ONCE):
            picked = posts.iloc[model.pick(posts.text, PICKED_AT_ONCE)]
            model.correct(picked.text, ids=picked.index, verdicts=picked.label * 1.0)
            posts = posts.drop(index=picked.index)
        found.append(figures(model, future))
    return np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("guideline", help="what the community does not want, in a sentence")
    parser.add_argument("--base", default="unitary/toxic-bert")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)

    posts = pd.read_parquet(options.file).sample(POSTS, random_state=0).reset_index(drop=True)
    posts = posts.assign(text=posts.text.str[:CHARACTERS], label=posts.label == 1)
    past, future = posts[:LEARNED], posts[LEARNED:]
    base = {"base": options.base}
    both = base | {"guidelines": {"guideline": options.guideline}}
    models = {
        "fopu with no base": (growing, {}),
        "fopu on the base": (growing, base),
        "and the guideline": (growing, both),
        "the same, taught": (taught, both),
    }
    alone = figures(base_alone(Moderator(**base)), future)
    found = {"the base alone": np.tile(alone, (len(REPORTS), 1))}
    for name, (learn, settings) in models.items():
        runs = [learn(Moderator(**settings), past, future, it) for it in range(options.repeats)]
        found[name] = np.mean(runs, axis=0)

    def first_and_last(shares: np.ndarray) -> str:
        return f"{shares[0]:.0%} to {shares[-1]:.0%}"

    print_table(
        "MCC, and the shares flagged before the first report and after the last",
        ["model", *(f"{count} reports" for count in REPORTS), "posts", *SENTENCES],
        ([name, *it[:, 0], *map(first_and_last, it.T[1:])] for name, it in found.items()),
    )


if __name__ == "__main__":
    main()
