"""Noticing an export that was joined to its reports, so that a post has a row for each."""

import warnings

import numpy as np

from fopu._base.arrays import Bools, Keys
from fopu._base.errors import FopuWarning

_FEWEST, _NOTABLE_EXCESS = 10, 0.05


class Repeats:
    """Such an export repeats many reported texts and no others. A flood repeats only a few."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, 2))  # (unreported, reported) by (texts, those that repeat)

    def add(self, text_keys: Keys, reported: Bools) -> None:
        for kind in (0, 1):
            _, copies = np.unique(text_keys[reported == kind], return_counts=True)
            self._counts[kind] += len(copies), (copies > 1).sum()

    def warn_if_joined(self) -> None:
        texts, repeated = self._counts.T
        usual, share = repeated / np.maximum(texts, 1)
        if repeated[1] >= _FEWEST and share > 2 * usual + _NOTABLE_EXCESS:
            message = (
                f"{share:.0%} of the reported texts are in several rows. If a post has a row for "
                "each of its reports, abuse seems commoner than it is. Give each post once, and "
                "the reports as a table of their own, with --reports FLAGS."
            )
            warnings.warn(message, FopuWarning, stacklevel=3)
