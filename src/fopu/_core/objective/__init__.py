"""Label weights, losses, risks and fairness terms, in NumPy."""

from fopu._core.objective.fairness import Fairness
from fopu._core.objective.losses import LOSSES
from fopu._core.objective.objective import RISKS, Evidence, Objective, ObjectiveState
from fopu._core.objective.own import OwnLoss, OwnTerm
from fopu._core.objective.weights import (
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
    "OwnLoss",
    "OwnTerm",
    "from_group_priors",
    "from_labels",
    "from_reports",
    "from_samples",
    "with_reviews",
]
