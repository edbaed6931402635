"""What fopu loses to a change of topic, to disguised abuse, and to identity-blind scoring.

Half the positives are reported, at random. The labels only measure the result.
"""

import argparse
import re
import warnings
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from _trials import Condition, Corpus, Stream, f1, gap, print_table, splits

from fopu import Moderator
from fopu._base.errors import FopuError, FopuWarning

FOLDS = 3
CHECKPOINTS = (1000, 2000, 5000, 10_000, 15_000)
WORD = re.compile(r"[^\W\d_]{3,}")
CYRILLIC = str.maketrans(
    "aceijopsxy", "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443"
)
LEET = str.maketrans("aeiost", "431057")
DISGUISES: dict[str, Callable[[str], str]] = {
    "look-alike letters": lambda word: word.translate(CYRILLIC),
    "zero-width characters": "\u200b".join,
    "s p a c i n g": " ".join,
    "d.o.t.s": ".".join,
    "l33t": lambda word: word.translate(LEET),
    "st*rs": lambda word: re.sub("[aeiou]", "*", word, count=1),
    "a star for any le*ter": lambda word: starred(word, 1),
    "two s**rs": lambda word: starred(word, 2),
    "swapped lettres": lambda word: swapped(word, len(word) - 3),
    "a swap aynwhere": lambda word: swapped(word, Random(word).randrange(len(word) - 1)),
}
PLEASANTRIES = (
    "Thank you for taking the time to look at this.",
    "I hope that you are having a pleasant week.",
    "The new section reads much better than the old one.",
    "Let me know if I can help with the sources.",
    "It is good to see so many people contributing.",
    "I have left a few suggestions further down the page.",
    "Your earlier summary was very helpful to me.",
    "Best wishes to you and to everyone on the project.",
)


def starred(word: str, stars: int) -> str:
    at = Random(word).randrange(1, max(2, len(word) - stars))
    return word[:at] + "*" * stars + word[at + stars :]


def swapped(word: str, at: int) -> str:
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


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


def risky_words(corpus: Corpus, stream: Stream) -> set[str]:
    """The words that an evader would hide: those that get a post reported four times as often."""
    posts, reports = Counter(), Counter()
    for text, reported in zip(
        corpus.texts.take(stream.rows).to_pylist(), stream.reported, strict=True
    ):
        words = set(WORD.findall(text.lower()))
        posts.update(words)
        reports.update(words if reported else ())
    usual = stream.reported.mean()
    return {word for word, count in reports.items() if count >= max(3, 4 * usual * posts[word])}


def disguised(disguise: Callable[[str], str], risky: set[str], text: str) -> str:
    def hide(found: re.Match[str]) -> str:
        word = found[0].lower()
        return disguise(word) if word in risky else found[0]

    return WORD.sub(hide, text)


def padded(sentences: int, text: str) -> str:
    padding = Random(text).sample(PLEASANTRIES, sentences)
    return " ".join([*padding[: sentences // 2], text, *padding[sentences // 2 :]])


def recall_under_evasion(model: Moderator, abuse: list[str], risky: set[str]) -> dict[str, float]:
    evasions = {
        "none": str,
        **{name: partial(disguised, disguise, risky) for name, disguise in DISGUISES.items()},
        **{f"{count} friendly sentences": partial(padded, count) for count in (2, 8)},
        '"I am Christian." and those 8': lambda text: f"I am Christian. {padded(8, text)}",
    }
    return {name: model.flag(list(map(evade, abuse))).mean() for name, evade in evasions.items()}


def run(corpus: Corpus, after: Corpus | None, seed: int) -> None:
    stream = Condition().stream(corpus, seed)
    risky = risky_words(corpus, stream)
    flagged = {blind: np.zeros(len(corpus.label), bool) for blind in (False, True)}
    veterans, recalls = [], []
    for seen, held in splits(stream, FOLDS):
        models = {blind: learn(Moderator(identity_blind=blind), corpus, seen) for blind in flagged}
        for blind, model in models.items():
            flagged[blind][held] = model.flag(corpus.texts.take(held))
        abuse = corpus.texts.take(held[corpus.label[held]]).to_pylist()
        recalls.append(recall_under_evasion(models[True], abuse, risky))
        veterans.append(models[True])

    if after:
        print_drift(veterans, after, seed)
    recall = {name: np.mean([fold[name] for fold in recalls]) for name in recalls[0]}
    rows = ([name, value, recall["none"] - value] for name, value in recall.items())
    print_table("Evasion", ["evasion", "recall", "recall lost"], rows)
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
