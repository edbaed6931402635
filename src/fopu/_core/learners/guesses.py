"""Guessing a post's group from its text, for groups that are known only while learning.

Such a group can have no threshold of its own, but the posts that read like it can.
"""

import numpy as np

from fopu._base.arrays import Bools, Features, SparseRows, State
from fopu._core.learners.base import Observations
from fopu._core.learners.linear import DEFAULT_RATES
from fopu._core.learners.linear_adagrad import AdaGradLearner
from fopu._core.window.records import CERTAIN

MOST_GUESSED = 32
_MOST_COLUMNS = 1 << 17


class Guesser:
    """A small linear model for each of the first groups that the stream names."""

    def __init__(self, width: int) -> None:
        self._width = min(width, _MOST_COLUMNS)
        self._models: list[AdaGradLearner] = []

    def guess(self, features: Features) -> Bools:
        """(post, group): whether each post is likelier to be in the group than not."""
        rows = self._narrowed(features)
        guesses = np.zeros((len(features), len(self._models)), np.bool_)
        for group, model in enumerate(self._models):
            guesses[:, group] = model.scores(rows) > 0
        return guesses

    def learn(self, features: Features, members: Bools) -> Bools:
        """Returns the guess for each post from just before it was learned."""
        members = members[:, :MOST_GUESSED]
        if not members.size:
            return members
        rows, guesses = self._narrowed(features), np.zeros_like(members)
        for group, inside in enumerate(members.T):
            start = 0
            if group == len(self._models):
                if not inside.any():
                    break
                start = int(inside.argmax())
                self._add_model()
            zeros = np.zeros(len(inside) - start)
            truths = np.where(inside[start:], CERTAIN, -CERTAIN)
            known = np.asarray(members[start:].any(axis=1), np.float64)
            seen = Observations(zeros, zeros, truths, known, report_rate=1.0)
            guesses[start:, group] = self._models[group].follow(rows[start:], seen).scores > 0
        return guesses

    def keep_only_weights(self) -> None:
        for model in self._models:
            model.keep_only_weights()

    def _add_model(self) -> None:
        self._models.append(AdaGradLearner(self._width, DEFAULT_RATES["adagrad"], 0.0, None))

    def _narrowed(self, features: Features) -> Features:
        if not isinstance(features, SparseRows) or features.width == self._width:
            return features
        first, stop = features.starts[[0, -1]]
        columns = features.columns[first:stop] % np.int32(self._width)
        return SparseRows(
            features.starts - first, columns, features.values[first:stop], self._width
        )

    def __len__(self) -> int:
        return len(self._models)

    def state(self) -> State:
        return {"models": [model.state() for model in self._models]}

    def restore(self, state: State) -> None:
        for saved in state["models"][:MOST_GUESSED]:
            self._add_model()
            self._models[-1].restore(saved)
