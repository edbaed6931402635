"""Risks: means over a round's rows, each with its gradient in the scores."""

from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.objective.losses import Loss
from fopu._core.objective.weights import LabelWeights


class Term(NamedTuple):
    value: float
    gradient: Floats


def class_risks(scores: Floats, weights: LabelWeights, loss: Loss) -> tuple[Term, Term]:
    """The positives' and the negatives' part of Eq. 1. Their sum is the PN or the uPU risk."""

    def part(weight: Floats, sign: int) -> Term:
        values, slopes = loss(sign * scores)
        return Term(float(weight @ values) / len(scores), sign * weight * slopes / len(scores))

    return part(weights.positive, 1), part(weights.negative, -1)


def report_likelihood(scores: Floats, log_ratios: Floats, counts: float | Floats = 1.0) -> Term:
    """The negative log-likelihood of what became of each row, up to a constant.

    `log_ratios` say how much likelier that was for a positive than for a clean row. They add to the
    score, which is the log-odds beforehand, to give the log-odds afterwards.
    """
    after = scores + log_ratios
    values = np.logaddexp(0, scores) - np.logaddexp(0, after) + np.maximum(log_ratios, 0)
    slopes = sigmoid(scores) - sigmoid(after)
    return Term(float(np.mean(counts * values)), counts * slopes / len(scores))
