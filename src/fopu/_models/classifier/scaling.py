"""From users' matrices, in any units, to rows on which one step size suits every feature."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from fopu._base.arrays import Features, Floats, SparseRows, State, restored

# Narrower sparse input is a table with one-hot columns rather than text, and gains from centring.
_WIDEST_TABLE = 1000
# A rare 0/1 column has a tiny deviation, and dividing by it would make its rows outliers.
_MOST_DEVIATIONS = 10.0

Mode = Literal["standardise", "shrink", "keep"]


class Scaler:
    """Running statistics of each column, and the transform `(x - centre) / scale` they imply.

    Tables are standardised. Wide sparse rows stay sparse: only columns that exceed 1 are shrunk.
    """

    def __init__(self, width: int, mode: Mode, spread: float = 1.0) -> None:
        self._mode, self._spread = mode, spread
        self._rows = 0
        self._mean, self._squares, self._reach = np.zeros((3, width))

    @classmethod
    def suited_to(cls, X: Any, *, scale: bool, spread: float) -> Self:
        """`spread` is the deviation that standardised columns are given."""
        width = X.shape[1]
        if not scale:
            return cls(width, "keep")
        wide = sparse.issparse(X) and width > _WIDEST_TABLE
        return cls(width, "shrink" if wide else "standardise", spread)

    def observe(self, X: Any) -> None:
        if self._mode == "shrink":
            X = sparse.csr_array(X)
            np.maximum.at(self._reach, X.indices, np.abs(X.data))
        elif self._mode == "standardise":
            X = _dense(X)
            rows, mean = len(X), X.mean(axis=0)
            shift, share = mean - self._mean, rows / (self._rows + rows)
            self._squares += ((X - mean) ** 2).sum(axis=0) + shift**2 * self._rows * share
            self._mean += shift * share
            self._reach = np.maximum(self._reach, np.abs(X - self._mean).max(axis=0))
            self._rows += rows

    @property
    def centre(self) -> Floats:
        return self._mean

    @property
    def scale(self) -> Floats:
        if self._mode != "standardise":
            return np.maximum(self._reach, 1.0)
        deviation = np.sqrt(self._squares / max(self._rows, 1))
        varies = deviation > 1e-12 * np.abs(self._mean)
        # A column that has never varied has taught nothing, whatever it holds later.
        scale = np.where(varies, np.maximum(deviation, self._reach / _MOST_DEVIATIONS), np.inf)
        return np.asarray(scale / self._spread)

    def transform(self, X: Any) -> Features:
        if self._mode == "standardise":
            return np.asarray((_dense(X) - self.centre) / self.scale)
        if self._mode == "keep" and not sparse.issparse(X):
            return np.asarray(X)
        X = sparse.csr_array(X)
        values = (X.data / np.maximum(self._reach[X.indices], 1.0)).astype(np.float32)
        return SparseRows(X.indptr.astype(np.int64), X.indices.astype(np.int32), values, X.shape[1])

    def state(self) -> State:
        columns = np.array([self._mean, self._squares, self._reach])
        return {"mode": self._mode, "spread": self._spread, "rows": self._rows, "columns": columns}

    @classmethod
    def restore(cls, state: State, width: int) -> Self:
        scaler = cls(width, state["mode"], float(state["spread"]))
        columns = restored(state["columns"], like=np.zeros((3, width)))
        scaler._mean, scaler._squares, scaler._reach = columns
        scaler._rows = int(state["rows"])
        return scaler


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
