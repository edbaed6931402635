"""Signs of a bad export: rows with no text, and posts that have a row for each report."""

import numpy as np

from fopu._base.arrays import Bools, Keys
from fopu._base.errors import FopuError, warn

_FEWEST, _NOTABLE_EXCESS = 10, 0.05


class Oddities:
    def __init__(self) -> None:
        self._counts = np.zeros((2, 2))  # (unreported, reported) by (texts, those that repeat)
        self._empty, self._first_empty = 0, list[str]()

    def add(self, text_keys: Keys, reported: Bools, empty: list[str]) -> None:
        """`empty` holds the places of the rows with no text."""
        self._empty, self._first_empty = self._empty + len(empty), self._first_empty or empty
        for kind in (0, 1):
            _, copies = np.unique(text_keys[reported == kind], return_counts=True)
            self._counts[kind] += len(copies), (copies > 1).sum()

    def report(self, rows: int, column: str) -> None:
        if self._empty == rows:
            raise FopuError(f"{column!r} is empty in every row. --text names another column.")
        # Posts joined to their reports repeat many reported texts, and no others. A flood, few.
        texts, repeated = self._counts.T
        usual, share = repeated / np.maximum(texts, 1)
        if repeated[1] >= _FEWEST and share > 2 * usual + _NOTABLE_EXCESS:
            warn(
                f"{share:.0%} of the reported texts are in several rows. If a post has a row for "
                "each of its reports, abuse seems commoner than it is. Give each post once, and "
                "the reports as a table of their own, with --reports FLAGS."
            )
        if self._empty:
            warn(f"Rows with no text: {self._empty:,}, such as {self._first_empty[0]}.")
