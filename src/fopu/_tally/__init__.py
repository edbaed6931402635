"""Histograms of held-out scores, and all that follows from them."""

from fopu._tally.estimates import Estimates, estimate
from fopu._tally.histogram import Tally
from fopu._tally.policies import FlagBudget, PrecisionTarget, Threshold
from fopu._tally.thresholds import Cuts, fair_cuts, plain_cut

__all__ = [
    "Cuts",
    "Estimates",
    "FlagBudget",
    "PrecisionTarget",
    "Tally",
    "Threshold",
    "estimate",
    "fair_cuts",
    "plain_cut",
]
