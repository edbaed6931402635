"""What to do with a post: thresholds on its score, and the rules that moderators made."""

from fopu._models.policy.deciding import OUTCOMES, Cause, Decider, Decisions, Outcome, Policy
from fopu._models.policy.precedents import Precedent, Precedents, fingerprints
from fopu._models.policy.terms import TermLists
from fopu._models.policy.thresholds import Lines, ReviewBudget, Thresholds

__all__ = [
    "OUTCOMES",
    "Cause",
    "Decider",
    "Decisions",
    "Lines",
    "Outcome",
    "Policy",
    "Precedent",
    "Precedents",
    "ReviewBudget",
    "TermLists",
    "Thresholds",
    "fingerprints",
]
