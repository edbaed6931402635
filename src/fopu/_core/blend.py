"""A score as a sum of parts, in log-odds. The reports decide each part's weight.

A *first look* weighs the words against the base. A fine-tuned Transformer then adds to it, on the
posts that the first look leaves in doubt. All weights are fitted to scores that were taken before
their posts were learned.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from fopu._base.arrays import Bools, Floats, State, restored, sigmoid
from fopu._core.window.records import Records

# The columns of `parts`. The last is 1 where the Transformer was asked, and otherwise 0.
WORDS, BASE, TUNED, ASKED = range(PARTS := 4)
Lead = Literal["words", "base"]

MOST_POSTS = 40_000  # the weights are fitted to this many of the latest posts
# Standard deviations of the priors on a constant and on the two weights.
_SPREADS = np.array([1.0, 0.5, 0.5])
_RATE_SPREAD = 2.0  # and of the prior on the report rate's log-odds
_REPORTS_PASSED_OVER = 0.06  # the share of reported posts that the Transformer never reads
_LOWEST = -1e6


class Sample(NamedTuple):
    """Recent posts, and what is believed of their reports."""

    parts: Floats
    records: Records
    counts: Floats  # how much each post still weighs
    lift: float  # added to a score of the words, it gives log-odds
    given_rate: float | None
    false_rate: float


def parts_of_scores(words: Floats, base: Floats | None, tuned: Floats | None) -> Floats:
    """`tuned` is NaN where the Transformer was not asked."""
    parts = np.zeros((len(words), PARTS))
    parts[:, WORDS], parts[:, BASE] = words, 0 if base is None else base
    if tuned is not None:
        parts[:, TUNED], parts[:, ASKED] = np.nan_to_num(tuned), ~np.isnan(tuned)
    return parts


class Blend:
    """The weights of the parts.

    Before the first fit the score is the `lead` part alone, and every post is in doubt.
    """

    def __init__(self, lead: Lead) -> None:
        if lead not in get_args(Lead):
            raise ValueError("its score is led by an unknown part")
        self.lead = lead
        self._prior = np.array([0.0, lead == "words", lead == "base"])
        self._first, self._second, self._least_in_doubt = self._prior, np.zeros(3), _LOWEST

    @property
    def weights(self) -> dict[str, float]:
        """Each part's weight. Those of the words and the base are from the first look."""
        found = self._first[1], self._first[2], self._second[1]
        return dict(zip(("words", "base", "fine_tuned"), map(float, found), strict=True))

    def scores(self, parts: Floats) -> Floats:
        first = self._first_look(parts)
        return np.asarray(first + _second_terms(parts, first) @ self._second)

    def in_doubt(self, parts: Floats) -> Bools:
        return self._first_look(parts) > self._least_in_doubt

    def fit(self, sample: Sample) -> None:
        parts, shift = sample.parts, sample.lift * (self.lead == "words")
        self._first = _likeliest(_first_terms(parts), shift, self._prior, sample)
        first = self._first_look(parts)
        if not parts[:, ASKED].any():
            return
        self._second = _likeliest(_second_terms(parts, first), first + shift, np.zeros(3), sample)
        # Count a hidden post as reported: nobody had the chance to report it.
        reports = sample.counts * sample.records.fates()[:, 1:].sum(axis=1)
        if _REPORTS_PASSED_OVER * reports.sum() >= 1:
            self._least_in_doubt = float(
                np.quantile(first, _REPORTS_PASSED_OVER, weights=reports, method="inverted_cdf")
            )

    def _first_look(self, parts: Floats) -> Floats:
        return np.asarray(_first_terms(parts) @ self._first)

    def state(self) -> State:
        numbers = np.array([*self._first, *self._second, self._least_in_doubt])
        return {"lead": self.lead, "numbers": numbers}

    def restore(self, state: State) -> None:
        numbers = restored(state["numbers"], like=np.empty(7))
        self._first, self._second, self._least_in_doubt = numbers[:3], numbers[3:6], numbers[6]


def _first_terms(parts: Floats) -> Floats:
    return np.column_stack([np.ones(len(parts)), parts[:, WORDS], parts[:, BASE]])


def _second_terms(parts: Floats, first: Floats) -> Floats:
    """The first look is one of the terms, so the Transformer can replace it or add to it."""
    terms = np.column_stack([np.ones(len(parts)), parts[:, TUNED], first])
    return np.asarray(terms * parts[:, [ASKED]])


def _likeliest(terms: Floats, offsets: Floats | float, prior: Floats, sample: Sample) -> Floats:
    """The weights of `terms` under the report likelihood, fitted together with the report rate."""
    from scipy.optimize import minimize

    records, counts = sample.records, sample.counts
    reported, seen = records.reported, ~records.unseen
    centre, spreads = np.append(prior, 0), np.append(_SPREADS, _RATE_SPREAD)

    def chance_of_record(rate: float, may_be: Bools) -> Floats:
        return np.asarray(may_be * np.where(seen, reported * rate + (1 - reported) * (1 - rate), 1))

    if_clean = chance_of_record(sample.false_rate, records.verdicts != 1)

    def cost(standard: Floats) -> tuple[float, Floats]:
        point = centre + spreads * standard
        rate = min(sample.given_rate or float(sigmoid(point[-1:])[0]), 0.999)
        positive = sigmoid(offsets + terms @ point[:-1])
        if_positive = positive * chance_of_record(rate, records.verdicts != 0)
        chances = if_positive + (1 - positive) * if_clean + 1e-12
        posterior = if_positive / chances
        by_rate = 0 if sample.given_rate else (counts * seen * posterior) @ (reported - rate)
        slopes = np.append((counts * (posterior - positive)) @ terms, by_rate)
        value = standard @ standard / 2 - counts @ np.log(chances)
        return float(value), standard - spreads * slopes

    found = minimize(cost, np.zeros(len(centre)), jac=True, method="L-BFGS-B", tol=1e-6)
    return np.asarray((centre + spreads * found.x)[:-1])
