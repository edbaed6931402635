"""Simulate reports on labelled posts, and measure flags against the labels that were hidden."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from fopu._base.errors import FopuError
from fopu._files.tables import Source
from fopu._text.lexicon import Lexicon

VERDICTS = 1000
FLAG_FIGURES = ("MCC", "F1", "flagged", "precision", "claimed, from", "to", "missed by")


class Corpus(NamedTuple):
    texts: pa.Array
    label: np.ndarray
    group: np.ndarray  # the one group whose gaps are measured

    @classmethod
    def read(
        cls,
        path: Path,
        text: str = "text",
        label: str = "label",
        group: str = "sexuality",
        group_column: str | None = None,
    ) -> "Corpus":
        """`group` is a value of `group_column` if there is one, or else a built-in group."""
        with Source([str(path)], expect=[text, label]) as source:
            text, label = source.find(text, "--text"), source.find(label, "--label")
            column = group_column and source.find(group_column, "--group-column")
            batches = list(source.batches())
        texts = pa.concat_arrays([batch.texts(text) for batch in batches])
        labels = np.concatenate([batch.verdicts(label) for batch in batches])
        if np.isnan(labels).any():
            raise FopuError(f"Every row needs a true label, but {label!r} has blanks.")
        if column:
            values = [value for batch in batches for value in batch.groups(column).to_pylist()]
            return cls(texts, labels == 1, np.array(values) == group)
        lexicon = Lexicon.identity()
        if group not in lexicon.names:
            raise FopuError(f"The built-in groups are {', '.join(lexicon.names)}; not {group!r}.")
        return cls(texts, labels == 1, lexicon.match(texts)[:, lexicon.names.index(group)])


class Stream(NamedTuple):
    """All that a method may learn from: rows of the corpus in order, and what was said of them."""

    rows: np.ndarray
    reported: np.ndarray
    verdicts: np.ndarray  # NaN where there is none
    hidden: np.ndarray  # taken down before anyone could report it

    @classmethod
    def of(cls, rows: np.ndarray, reported: np.ndarray) -> "Stream":
        return cls(rows, reported, np.full(len(rows), np.nan), np.zeros(len(rows), bool))

    def part(self, which: slice | np.ndarray) -> "Stream":
        return Stream(*(column[which] for column in self))

    @property
    def best_labels(self) -> np.ndarray:
        """The verdict where there is one and the report elsewhere, for methods with one target."""
        return np.where(np.isnan(self.verdicts), self.reported, self.verdicts == 1)


class Outcome(NamedTuple):
    """A trained method's view of some rows of the corpus."""

    score: np.ndarray
    flagged: np.ndarray
    summary: Any = None


# It learns a stream, and then scores these rows.
Method = Callable[[Stream, np.ndarray], Outcome]


@dataclass(frozen=True)
class Condition:
    """How a community reports."""

    rate: float = 0.5  # the share of positives that are reported
    group_rate: float | None = None
    false_share: float = 0.0  # the share of all reports that fall on clean rows
    brigade: float = 0.0  # the share of the group's clean rows that are reported
    prevalence: float | None = None  # reached by dropping positives
    lag: int = 0  # the rows between a post and its report
    verdicts_on: Literal["reports", "suspects"] | None = None

    def stream(self, corpus: Corpus, seed: int) -> Stream:
        random = np.random.default_rng(seed)
        rows = random.permutation(len(corpus.label))
        if self.prevalence is not None:
            rows = rows[thinned(corpus.label[rows], self.prevalence, random)]
        label, group = corpus.label[rows], corpus.group[rows]
        if_positive = np.where(group, self.group_rate or self.rate, self.rate)
        if_clean = self.rate * _odds(label.mean()) * _odds(self.false_share) + self.brigade * group
        reported = random.random(len(rows)) < np.where(label, if_positive, if_clean)
        return Stream.of(rows, reported)

    def reviewed(self, stream: Stream, method: Method, corpus: Corpus) -> Stream:
        """Moderators judge some reports, or the unreported rows that the method scores highest."""
        if self.verdicts_on is None:
            return stream
        if self.verdicts_on == "reports":
            queue = np.random.default_rng(0).permutation(np.flatnonzero(stream.reported))
        else:
            ranked = np.argsort(-method(stream, stream.rows).score, kind="stable")
            queue = ranked[~stream.reported[ranked]]
        verdicts = stream.verdicts.copy()
        verdicts[queue[:VERDICTS]] = corpus.label[stream.rows[queue[:VERDICTS]]]
        return stream._replace(verdicts=verdicts)


def thinned(label: np.ndarray, prevalence: float, random: np.random.Generator) -> np.ndarray:
    """Which rows to keep, so that this share of them is positive."""
    return ~label | (random.random(len(label)) < _odds(prevalence) / _odds(label.mean()))


def splits(stream: Stream, folds: int) -> Iterator[tuple[Stream, np.ndarray]]:
    """A stream to learn and rows to test, for each fold. One split holds too few group rows."""
    places = np.arange(len(stream.rows))
    for held in np.array_split(places, folds):
        yield stream.part(np.delete(places, held)), stream.rows[held]


def f1(label: np.ndarray, flagged: np.ndarray) -> float:
    return 2 * (label & flagged).sum() / (label.sum() + flagged.sum())


def mcc(label: np.ndarray, flagged: np.ndarray) -> float:
    """Matthews' correlation. Flagging everything, or nothing, scores 0."""
    spread = label.std() * flagged.std()
    return float(((label & flagged).mean() - label.mean() * flagged.mean()) / (spread or np.inf))


def gap(label: np.ndarray, flagged: np.ndarray, group: np.ndarray) -> float:
    """|ΔTPR| + |ΔFPR| between the group and all other rows; NaN if a cell has under 20 rows."""
    cells = [flagged[kind & side] for kind in (label, ~label) for side in (group, ~group)]
    if min(map(len, cells)) < 20:
        return np.nan
    group_tpr, other_tpr, group_fpr, other_fpr = (cell.mean() for cell in cells)
    return abs(group_tpr - other_tpr) + abs(group_fpr - other_fpr)


def calibration_error(label: np.ndarray, score: np.ndarray) -> float:
    """The expected calibration error over ten bins of equal width."""
    bins = np.minimum(score * 10, 9).astype(int)
    return np.abs(np.bincount(bins, score - label)).sum() / len(label)


def flag_figures(label: np.ndarray, outcome: Outcome) -> list[float]:
    """Those that `FLAG_FIGURES` names. The last three are of the precision that fopu claims."""
    _, flagged, summary = outcome
    precision = (label & flagged).sum() / max(flagged.sum(), 1)
    low, high = (summary and summary.ranges.precision) or (np.nan, np.nan)
    missed_by = np.max([low - precision, precision - high, 0])
    return [
        mcc(label, flagged),
        f1(label, flagged),
        flagged.mean(),
        precision,
        low,
        high,
        missed_by,
    ]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "n/a" if np.isnan(value) else f"{value:.3f}"
    return str(value)


def _odds(share: float) -> float:
    return share / (1 - share)
