"""From what users give to features, through the encoding and the base where there are any."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fopu._base.arrays import Bools, Floats, State
from fopu._models.classifier import stacking
from fopu._models.classifier.encoding import Encoding

FLOATS = np.float64, np.float32
# The fitted base and what goes with it. Only a pickle can hold these, under these names.
STACK = "base_", "_base_needs_numbers", "_columns"


@dataclass
class Inputs:
    """Fixed by the first rows that a model is given."""

    encoding: Encoding | None = None  # a matrix of numbers with no gaps needs none
    stack: State = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any, *, has_base: bool, stepped: bool | None) -> Self:
        if sparse.issparse(X) or len(getattr(X, "shape", None) or np.shape(X[:1])) != 2:
            return cls()
        is_ready = isinstance(X, np.ndarray) and X.dtype.kind == "f" and not np.isnan(X).any()
        if has_base:
            return cls(Encoding.of(X, stepped=False))
        return cls(None if is_ready and not stepped else Encoding.of(X, stepped))

    def fit_base(
        self, base: Any, X: Any, reported: Bools, weights: Floats | None, seed: int
    ) -> Floats:
        """Returns each row's log-odds from a copy that did not learn it."""
        self.stack["_base_needs_numbers"] = stacking.needs_numbers(base, X)
        self.stack["base_"], unseen = stacking.fit_base(
            base, self._for_base(X), reported, weights, seed
        )
        return unseen

    def matrix(self, X: Any, base_odds: Floats | None = None) -> Any:
        """The base's columns if there is one, and then a number for each cell."""
        columns = X if sparse.issparse(X) else None
        if self.encoding:
            columns = self.encoding.codes(X if columns is None else X.toarray())
        if not self.stack:
            if columns is None:
                return check_array(X, dtype=FLOATS, ensure_all_finite="allow-nan")
            return columns
        if base_odds is None:
            base_odds = stacking.log_odds(self.stack["base_"], self._for_base(X))
        if "_columns" in self.stack:  # a pickle of 8b750e8, whose transformer only it can hold
            older = self.stack["_columns"]
            return stacking.stacked(base_odds[:, None], older and older.transform(X))
        return stacking.stacked(stacking.as_columns(base_odds), columns)

    def features(self, matrix: Any, fill: Floats | float = 0.0) -> Any:
        """The wide form of a few rows. `fill` is for gaps where the first rows had none."""
        if self.encoding:
            own = stacking.COLUMNS * bool(self.stack)
            return np.hstack([matrix[:, :own], self.encoding.features(matrix[:, own:])])
        if sparse.issparse(matrix) or not (gaps := np.isnan(matrix)).any():
            return matrix
        return np.where(gaps, fill, matrix)

    def _for_base(self, X: Any) -> Any:
        if self.encoding and self.stack.get("_base_needs_numbers"):
            return self.encoding.features(self.encoding.codes(X))
        return X
