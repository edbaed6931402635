"""A score as a sum of parts, in log-odds. The reports decide each part's weight.

A *first look* weighs the learner's own score against those from outside, such as a base's. A
fine-tuned Transformer then adds to it, on the posts that the first look leaves in doubt.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State, restored, sigmoid
from fopu._core.evidence.curve import FALSE_SHARE, FEWEST_REPORTS
from fopu._core.layout import Layout
from fopu._core.objective.risks import report_likelihood
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._core.window.window import Window

_MOST_POSTS = 20_000  # beside the reported and the judged; a sample stands for any more
# Standard deviations of the priors on the constant, on each weight, and on the rate's log-odds.
_CONSTANT_SPREAD, _WEIGHT_SPREAD, _RATE_SPREAD = 1.0, 0.5, 2.0
_REPORTS_PASSED_OVER = 0.06  # the share of reported posts that the Transformer never reads
_LOWEST = -1e6

Parts = NDArray[np.floating[Any]]  # (post, part), as `Posts.parts` gives them


class _Sample(NamedTuple):
    records: Records
    weights: Floats
    given_rate: float | None
    false_rate: float


class Blend(NamedTuple):
    first: Floats  # a constant, and each part's weight
    second: Floats  # a constant, and the weights of the Transformer and of the first look
    least_in_doubt: float = _LOWEST

    @classmethod
    def start(cls, layout: Layout) -> Self:
        return cls(np.array([0.0, *(layout.parts.values() or [1.0])]), np.zeros(3))

    @classmethod
    def fit(cls, window: Window, settings: Settings, layout: Layout) -> Self:
        """Until there are enough reports or verdicts, the weights are the first ones."""
        start = cls.start(layout)
        if not layout.parts:
            return start
        columns = window.columns
        weights, records = window.ripe_weights() * columns.sound(), columns.records()
        reports = records.reports(start.scores(columns.scores))
        # A base that learns has corrected itself since it gave the picked posts their scores.
        taught = window.taught() * (not layout.base_learns)
        evidence = weights @ (reports + (records.unseen & records.suspect))
        if max(evidence, taught.sum()) < FEWEST_REPORTS:
            return start
        share = float(weights @ reports + 1) / float(weights @ ~records.unseen + 10)
        stride, telling = -(-len(weights) // _MOST_POSTS), records.suspect | records.judged
        rows = telling | (np.arange(len(weights)) % stride == 0)
        labels = np.where(taught > 0, records.verdicts, records.sampled_labels()[0])
        said = Records(records.ids, reports, records.hidden, labels, records.chances)[rows]
        weights = (np.maximum(weights, taught) * np.where(telling, 1, stride))[rows]
        sample = _Sample(said, weights, settings.given_rate(share), FALSE_SHARE * share)

        # A learner's score is its log-odds less the log of the prevalence, about twice `share`.
        parts, shift = columns.scores[rows], 0.0 if layout.has_base else float(np.log(2 * share))
        blend = start._replace(first=_likeliest(start._terms(parts), shift, start.first, sample))
        if not layout.tuned or np.isnan(parts[:, -1]).all():
            return blend
        first = blend.first_look(parts)
        second = _likeliest(_second_terms(parts, first), first + shift, start.second, sample, -1)
        # Count a hidden post as reported: nobody had the chance to report it.
        suspects = weights * (said.reported + said.unseen)
        least = np.quantile(first, _REPORTS_PASSED_OVER, weights=suspects, method="inverted_cdf")
        return cls(blend.first, second, float(least))

    def named(self, layout: Layout) -> dict[str, float]:
        """Each part's weight in the first look, and the Transformer's."""
        weights = dict(zip(layout.parts, self.first[1:].tolist(), strict=False))
        return {"base": 0.0} | weights | {"fine_tuned": float(self.second[1])} if weights else {}

    def scores(self, parts: Parts) -> Floats:
        first = self.first_look(parts)
        if parts.shape[1] < len(self.first):
            return first
        return np.asarray(first + _second_terms(parts, first) @ self.second)

    def first_look(self, parts: Parts) -> Floats:
        pairs = zip(self.first[1:, None], parts.T, strict=False)
        return np.asarray(sum((weight * part for weight, part in pairs), self.first[:1]))

    def in_doubt(self, parts: Parts) -> Bools:
        return self.first_look(parts) > self.least_in_doubt

    def with_own(self, scores: Floats, own: Parts, instead: Parts) -> Floats:
        """What `scores` would be if the learner's `own` part of them were `instead`."""
        return np.asarray(scores + max(self.first[1], 1e-9) * (instead.astype(np.float64) - own))

    def _terms(self, parts: Parts) -> Floats:
        return np.column_stack([np.ones(len(parts)), parts[:, : len(self.first) - 1]])

    def state(self) -> State:
        return self._asdict()

    @classmethod
    def restore(cls, state: State, layout: Layout) -> Self:
        like = cls.start(layout)
        first, second, least = (
            restored(state[name], like=np.asarray(each)) for name, each in like._asdict().items()
        )
        return cls(first, second, float(least))


def _second_terms(parts: Parts, first: Floats) -> Floats:
    """The first look is one of the terms, so the Transformer can replace it or add to it."""
    terms = np.column_stack([np.ones(len(parts)), parts[:, -1], first])
    return np.where(np.isnan(parts[:, -1:]), 0.0, terms)


def _likeliest(
    terms: Floats, offsets: Floats | float, prior: Floats, sample: _Sample, lowest: float = 0.0
) -> Floats:
    """The weights of `terms` under the report likelihood, fitted together with the report rate.

    None but the constant goes below `lowest`, so that noise never has a part read backwards.
    """
    from scipy.optimize import minimize

    records, weights, given_rate, false_rate = sample
    centre = np.append(prior, 0)
    spreads = np.array([_CONSTANT_SPREAD, *[_WEIGHT_SPREAD] * (len(prior) - 1), _RATE_SPREAD])
    posts, seen = len(weights), weights * ~records.unseen

    def cost(standard: Floats) -> tuple[float, Floats]:
        point = centre + spreads * standard
        rate = min(given_rate or float(sigmoid(point[-1:])[0]), 0.999)
        scores = offsets + terms @ point[:-1]
        ratios = records.log_ratios(np.array(rate), np.array(false_rate))
        value, slopes = report_likelihood(scores, ratios, weights)
        value = posts * value - float(weights @ np.maximum(ratios, 0))  # with the rate's part
        by_rate = (seen * ~records.judged * sigmoid(scores + ratios)) @ (rate - records.reported)
        gradient = np.append(posts * slopes @ terms, 0 if given_rate else by_rate)
        return float(standard @ standard / 2 + value), standard + spreads * gradient

    bounds = [(None, None), *((low, None) for low in (lowest - prior[1:]) / _WEIGHT_SPREAD)]
    found = minimize(cost, 0 * centre, jac=True, bounds=[*bounds, (None, None)], tol=1e-7)
    return np.asarray((centre + spreads * found.x)[:-1])
