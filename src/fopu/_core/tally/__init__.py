"""Histograms of held-out scores, and all that follows from them."""

from fopu._core.decision.aims import FlagBudget, PrecisionTarget, Threshold
from fopu._core.tally.estimates import Estimates, estimate
from fopu._core.tally.histogram import Tally
from fopu._core.tally.thresholds import Cuts, fair_cuts, plain_cut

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
