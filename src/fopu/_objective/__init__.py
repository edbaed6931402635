"""Label weights, losses, risks and fairness terms, in NumPy."""

from fopu._objective.fairness import Fairness
from fopu._objective.losses import LOSSES
from fopu._objective.objective import RISKS, Evidence, Objective, ObjectiveState
from fopu._objective.risks import Reports
from fopu._objective.weights import (
    LabelWeights,
    from_group_priors,
    from_labels,
    from_reports,
    from_samples,
    with_reviews,
)

__all__ = [
    "LOSSES",
    "RISKS",
    "Evidence",
    "Fairness",
    "LabelWeights",
    "Objective",
    "ObjectiveState",
    "Reports",
    "from_group_priors",
    "from_labels",
    "from_reports",
    "from_samples",
    "with_reviews",
]
