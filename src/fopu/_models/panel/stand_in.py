"""A linear model that learns to say what the Transformers would, from a post's words alone.

It reads the sum of the first Transformer's own word vectors. Those know that "slit" is like "stab"
before either has been seen.
"""

import numpy as np

from fopu._base.arrays import Bools, Floats, Vectors, sigmoid

ONE_CHECKED_IN = 10  # of the posts that it is sure of, while it learns
_RIDGE = 3.0
_CHECKS_KEPT, _FEWEST_FLAGS = 1500, 8
# Of the flags that the Transformers give by themselves, and of those that the whole model would.
_SHARES_MISSED = 0.03, 0.06
_SUREST_LINE = -1.0  # a post that it nearly flags itself is always in doubt
_NO_LINE = -1e6
_CURVE_PRIOR = np.diag([0.25, 0.001])  # the precisions of a slope and an intercept


class StandIn:
    """Recursive least squares, and a record of its latest guesses that were checked.

    A *lead* is how far a post is above a threshold. There is one for each of `_SHARES_MISSED`.
    """

    LEARNED = "_weights", "_covariance", "_checks", "_lines"

    def __init__(self, inputs: int, outputs: int) -> None:
        self._weights = np.zeros((inputs + 1, outputs), np.float32)
        self._lines = np.full(len(_SHARES_MISSED), _NO_LINE)
        self.keep_only_weights()

    def keep_only_weights(self) -> None:
        self._covariance = np.eye(len(self._weights), dtype=np.float32) / _RIDGE
        # Of each post: the guessed lead, whether it was flagged, and how many posts it stands for.
        self._checks = np.zeros((len(self._lines), 3, _CHECKS_KEPT))

    def guess(self, gists: Vectors) -> Vectors:
        return np.asarray(_with_constant(gists) @ self._weights)

    def in_doubt(self, guessed_leads: Floats) -> Bools:
        return np.asarray((guessed_leads > self._lines).any(axis=1))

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
        """Note how its guesses turned out, and draw the lines again."""
        new = np.stack(np.broadcast_arrays(guessed_leads.T, leads.T > 0, weights), axis=1)
        self._checks = np.concatenate([self._checks, new], axis=2)[..., -_CHECKS_KEPT:]
        self._lines = np.array(list(map(_line, self._checks, _SHARES_MISSED)))


def _with_constant(gists: Vectors) -> Vectors:
    return np.column_stack([gists, np.full(len(gists), 3, np.float32)])


def _line(checks: Floats, share_missed: float) -> float:
    """The guessed lead below which this share of the flags lies.

    Too few lie there to count, so their chances come from a logistic curve through all the checks.
    """
    guessed, flagged, weights = checks[:, checks[2] > 0]
    if flagged.sum() < _FEWEST_FLAGS:
        return _NO_LINE
    terms, curve = np.vander(guessed - guessed.mean(), 2), np.zeros(2)
    for _ in range(15):  # Newton's method
        chances = sigmoid(terms @ curve)
        curvature = terms.T * (weights * chances * (1 - chances)) @ terms + _CURVE_PRIOR
        slope = weights * (flagged - chances) @ terms - _CURVE_PRIOR @ curve
        curve += np.linalg.solve(curvature, slope)
    line = np.quantile(guessed, share_missed, weights=weights * chances, method="inverted_cdf")
    return min(float(line), _SUREST_LINE)
