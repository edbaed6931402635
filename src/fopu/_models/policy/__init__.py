"""What to do with a post: thresholds on its score, and the rules that moderators made."""

from fopu._models.policy.deciding import Cause, Decider, Decisions, Outcome, Policy, Unwritten
from fopu._models.policy.precedents import (
    FINGERPRINT_BYTES,
    MOST_PRECEDENTS,
    Precedent,
    Precedents,
    fingerprints,
)
from fopu._models.policy.terms import TermLists
from fopu._models.policy.thresholds import Lines, ReviewBudget, Thresholds, overlaid

__all__ = [
    "FINGERPRINT_BYTES",
    "MOST_PRECEDENTS",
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
    "Unwritten",
    "fingerprints",
    "overlaid",
]
