"""Labelled rows, and the group whose gap is measured."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Vectors

MENTIONS = "texts with a sexuality term"
# As in the authors' code, a term counts even inside a longer word.
_SEXUALITY_TERMS = "gay|lesbian|bisexual|homosexual|straight|heterosexual"
_GROUP_SHARE_OF_A_SAMPLE = (0.4, 0.6)


@dataclass(frozen=True)
class Dataset:
    rows: pa.Array | Vectors  # texts; or vectors, of encoded texts or of a table's columns
    labels: Bools
    group: Bools
    group_name: str = MENTIONS
    name: str = ""
    paper_name: str | None = None  # the data set of the paper that this one is, or stands in for
    share: float = 1.0  # of the whole data set, if this is a sample

    @classmethod
    def by_mention(cls, texts: pa.Array, labels: Bools) -> Self:
        mentions = pc.match_substring_regex(texts, _SEXUALITY_TERMS, ignore_case=True)
        return cls(texts, labels, np.asarray(mentions))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_texts(self) -> bool:
        return not isinstance(self.rows, np.ndarray)

    @cached_property
    def digest(self) -> str:
        rows: Any = self.rows
        content = "\0".join(rows.to_pylist()).encode() if self.has_texts else rows.tobytes()
        return hashlib.sha256(content + self.labels.tobytes() + self.group.tobytes()).hexdigest()

    def take(self, rows: NDArray[np.intp]) -> Self:
        taken = self.rows.take(rows) if self.has_texts else np.asarray(self.rows[rows])
        return replace(self, rows=taken, labels=self.labels[rows], group=self.group[rows])

    def sample(self, size: int | None) -> Self:
        """A fixed one that favours the smaller side of the group, so that a gap stays measurable.

        A larger sample holds every smaller one, so their cached vectors are of use again.
        """
        if size is None or size >= len(self):
            return self
        order = np.random.default_rng(0).permutation(len(self))
        inside, outside = order[self.group[order]], order[~self.group[order]]
        wanted = round(size * float(np.clip(self.group.mean(), *_GROUP_SHARE_OF_A_SAMPLE)))
        taken = min(len(inside), max(wanted, size - len(outside)))
        rows = np.sort(np.concatenate([inside[:taken], outside[: size - taken]]))
        return replace(self.take(rows), share=size / len(self))


def standardised(vectors: NDArray[Any]) -> Vectors:
    """Mean 0 and variance 1 in each column, so that one grid of step sizes suits every encoder."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-9), np.float32)
