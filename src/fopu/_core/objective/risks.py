"""Risks: means over a round's rows, each with its gradient in the scores."""

from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.objective.losses import Loss
from fopu._core.objective.weights import LabelWeights


class Term(NamedTuple):
    value: float
    gradient: Floats


class Reports(NamedTuple):
    """Which rows were reported, and each row's chance of that if positive and if negative."""

    reported: Floats
    rate: float | Floats
    false_rate: float | Floats = 0.0


def class_risks(scores: Floats, weights: LabelWeights, loss: Loss) -> tuple[Term, Term]:
    """The positives' and the negatives' part of Eq. 1. Their sum is the PN or the uPU risk."""

    def part(weight: Floats, sign: int) -> Term:
        values, slopes = loss(sign * scores)
        return Term(float(weight @ values) / len(scores), sign * weight * slopes / len(scores))

    return part(weights.positive, 1), part(weights.negative, -1)


def report_likelihood(scores: Floats, reports: Reports) -> Term:
    """The negative log-likelihood of `P(reported) = rho + (c - rho) * sigmoid(f)`."""
    reported, rate, false_rate = reports
    positive, negative = sigmoid(scores), sigmoid(-scores)
    as_positive = positive * (reported * rate + (1 - reported) * (1 - rate))
    as_negative = negative * (reported * false_rate + (1 - reported) * (1 - false_rate))
    likelihood = np.maximum(as_positive + as_negative, 1e-305)
    posterior = as_positive / likelihood
    return Term(-float(np.log(likelihood).mean()), (positive - posterior) / len(scores))
