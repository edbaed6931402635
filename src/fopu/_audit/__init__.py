"""Error rates, gaps and verdicts for any model's scores, from reports alone."""

from fopu._audit.api import audit, compare
from fopu._audit.conclusion import conclude
from fopu._audit.counts import Counts
from fopu._audit.results import Audit, Comparison, Estimate

__all__ = ["Audit", "Comparison", "Counts", "Estimate", "audit", "compare", "conclude"]
