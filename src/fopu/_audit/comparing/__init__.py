"""Is the new model better than the old? Both are marked against the same guesses at the labels."""

from fopu._audit.comparing.conclusion import compare_counts
from fopu._audit.comparing.pairing import Pairing

__all__ = ["Pairing", "compare_counts"]
