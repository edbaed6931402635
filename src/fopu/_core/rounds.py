"""Steps on the objective of a round of rows: any of the paper's risks, with its fairness terms."""

from typing import Any

import numpy as np

from fopu._base.arrays import Bools, Features, Floats, State, sigmoid
from fopu._core.decision.assumptions import Assumptions
from fopu._core.learners.base import Learner
from fopu._core.objective import Evidence, LabelWeights, ObjectiveState, from_labels, from_samples
from fopu._core.settings import Settings
from fopu._core.window.records import Records

# (rows learned, round size until then). Early rounds are small, because early gradients are large
# and all point one way.
_EARLY_ROUNDS = ((4000, 10), (12_000, 50))
_FULL_ROUND = 200
_LEAST_ROUND_OF_NEWS = 10


class Rounds:
    """The objective's running state, for each head of a network."""

    def __init__(self, settings: Settings, visible_groups: int) -> None:
        self._settings, self._objective = settings, settings.objective()
        # Offsets close the gaps of the visible groups, unless the paper's terms are to.
        self._steered = slice(0 if settings.fairness._uses_terms else visible_groups, None)
        self._heads: dict[int, ObjectiveState] = {}
        self._rows = 0

    def rows_left(self, drift_row: int) -> int:
        """How many rows complete this round."""
        if self._settings.round_size:
            return self._settings.round_size
        # Unlike AdaGrad, plain gradient descent would take a full step on a small, noisy round.
        early = () if self._settings.learner.optimizer == "ogd" else _EARLY_ROUNDS
        age = self._rows - drift_row
        size = next((size for until, size in early if age < until), _FULL_ROUND)
        return size - self._rows % size

    def step(
        self,
        learner: Learner,
        features: Features,
        records: Records,
        members: Bools,
        counts: Floats,
        assumed: Assumptions,
        oracle: Any,
    ) -> Floats:
        """Learn a round, and return its scores from just before."""
        heads = dict(self._heads)  # kept only if the step succeeds

        def criterion(head: int, scores: Floats) -> tuple[float, Floats]:
            evidence = self._evidence(scores, records, members, counts, assumed)
            if oracle is not None:
                evidence = evidence._replace(fairness_weights=from_labels(oracle))
            state = self._heads.get(head, ObjectiveState())
            value, gradient, heads[head] = self._objective(scores, evidence, state)
            return value, gradient

        scores = learner.step(features, criterion)
        self._heads, self._rows = heads, self._rows + len(scores)
        return scores

    def amend(
        self,
        learner: Learner,
        features: Features,
        old: Records,
        new: Records,
        members: Bools,
        counts: Floats,
        assumed: Assumptions,
    ) -> Floats:
        """Step on what late news changes in the objective. Returns the scores from just before.

        News all points one way, so it is taken in two rounds at most: more would overshoot.
        """
        scores, size = np.empty(len(new)), max(-(-len(new) // 2), _LEAST_ROUND_OF_NEWS)
        for start in range(0, len(new), size):
            part = slice(start, start + size)

            def change(head: int, scores: Floats, part: slice = part) -> tuple[float, Floats]:
                state = self._heads.get(head, ObjectiveState())
                was, now = (
                    self._objective(
                        scores,
                        self._evidence(scores, said[part], members[part], counts[part], assumed),
                        state,
                    )
                    for said in (old, new)
                )
                return now[0] - was[0], now[1] - was[1]

            scores[part] = learner.step(features[part], change)
        return scores

    def _evidence(
        self, scores: Floats, records: Records, members: Bools, counts: Floats, assumed: Assumptions
    ) -> Evidence:
        settings, rates, lift = self._settings, assumed.report_rates(members), assumed.lift
        if settings.labels == "samples" and settings.prior:
            weights = from_samples(records.reported, settings.prior)
        else:
            weights = records.label_weights(*rates, expected=sigmoid(scores + lift))
        return Evidence(
            LabelWeights(counts * weights.positive, counts * weights.negative),
            members[:, self._steered],
            records.log_ratios(*rates),
            cut=-lift if settings.fairness.literal else assumed.cut,
            lift=lift,
            counts=counts,
            fitted_rate=assumed.rate if settings.fits_the_rate else None,
        )

    def state(self) -> State:
        heads = {str(head): state.state() for head, state in self._heads.items()}
        return {"heads": heads, "rows": self._rows}

    def restore(self, state: State) -> None:
        self._heads = {int(head): ObjectiveState.restore(it) for head, it in state["heads"].items()}
        self._rows = int(state["rows"])
