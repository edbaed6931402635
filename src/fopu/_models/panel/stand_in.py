"""A linear model that learns to say what the Transformers would, from a post's words alone.

It reads the sum of the first Transformer's own word vectors. Those know that "slit" is like "stab"
before either has been seen, so it passes on half as many posts as hashed words would.
"""

import numpy as np

from fopu._base.arrays import Bools, Floats, State, Vectors, restored

ONE_CHECKED_IN = 10  # of the posts that it is sure of, while it learns
_RIDGE = 0.5
_FLAGS_KEPT = 400
_SHARE_MISSED = 0.02
_FEWEST_FLAGS = 25
_SUREST_LINE = -1.0  # a post that it nearly flags itself is always in doubt


class StandIn:
    """Recursive least squares, and a record of how low it guessed for posts that were flagged.

    A *lead* is how far a post is above a threshold. Each kind of lead has its own record.
    """

    def __init__(self, inputs: int, outputs: int, leads: int) -> None:
        self._weights = np.zeros((inputs + 1, outputs), np.float32)
        # Of each flagged post: the guessed lead, and how many posts it stands for.
        self._flags = np.zeros((leads, _FLAGS_KEPT, 2))
        self.reset_covariance()

    def reset_covariance(self) -> None:
        self._covariance = np.eye(len(self._weights), dtype=np.float32) / _RIDGE

    def guess(self, gists: Vectors) -> Vectors:
        return np.asarray(_with_constant(gists) @ self._weights)

    def in_doubt(self, guessed_leads: Floats) -> Bools:
        return np.asarray((guessed_leads > [_line(each) for each in self._flags]).any(axis=1))

    def learn(self, gists: Vectors, outputs: Vectors) -> None:
        features = _with_constant(gists)
        moves = features @ self._covariance
        root = np.linalg.cholesky((moves @ features.T).astype(np.float64) + np.eye(len(gists)))
        whitening = np.linalg.inv(root).astype(np.float32)
        moves = whitening @ moves
        self._weights += moves.T @ (whitening @ (outputs - features @ self._weights))
        self._covariance -= moves.T @ moves
        # A little doubt keeps it learning for ever, and keeps rounding from ruining the matrix.
        self._covariance += 1e-6 * len(gists) * np.eye(len(self._covariance), dtype=np.float32)

    def check(self, guessed_leads: Floats, leads: Floats, weights: Floats) -> None:
        """Note what it had guessed of the posts that turned out to be flagged."""
        for flags, guessed, flagged in zip(self._flags, guessed_leads.T, leads.T > 0, strict=True):
            new = np.column_stack([guessed, weights])[flagged]
            flags[:] = np.vstack([flags, new])[-_FLAGS_KEPT:]

    def state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in _LEARNED}

    def restore(self, state: State) -> None:
        for name in _LEARNED:
            setattr(self, f"_{name}", restored(state[name], like=getattr(self, f"_{name}")))


_LEARNED = "weights", "covariance", "flags"


def _with_constant(gists: Vectors) -> Vectors:
    return np.column_stack([gists, np.full(len(gists), 3, np.float32)])


def _line(flags: Floats) -> float:
    """The guessed lead below which hardly any flagged post lay."""
    guessed, weights = flags[flags[:, 1] > 0].T
    if len(guessed) < _FEWEST_FLAGS:
        return -np.inf
    line = np.quantile(guessed, _SHARE_MISSED, weights=weights, method="inverted_cdf")
    return min(float(line), _SUREST_LINE)
