"""Error rates, gaps and verdicts for any model's scores, from reports alone."""

from fopu._audit.api import audit, compare
from fopu._audit.shown import Audit

__all__ = ["Audit", "audit", "compare"]
