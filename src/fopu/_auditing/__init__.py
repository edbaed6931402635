"""Error rates, gaps and verdicts for any model's scores, from reports alone."""

from fopu._auditing.api import audit
from fopu._auditing.conclusion import conclude
from fopu._auditing.counts import Counts
from fopu._auditing.results import Audit, Estimate

__all__ = ["Audit", "Counts", "Estimate", "audit", "conclude"]
