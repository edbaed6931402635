"""From a classifier's output to log-odds: of abuse of any kind, and then of each label."""

import numpy as np

from fopu._base.arrays import Floats

_SUREST = 1e-4  # no base is believed beyond this probability, or its complement


def logit(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, _SUREST, 1 - _SUREST)
    return np.asarray(np.log(clipped / (1 - clipped)))


def shares(logits: Floats) -> Floats:
    """The probabilities of labels that exclude one another."""
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def log_odds_of(probabilities: Floats, *, exclusive: bool = False) -> Floats:
    """From a column for each label. Unless they are `exclusive`, the worst one counts."""
    any_kind = probabilities.sum(axis=1) if exclusive else probabilities.max(axis=1)
    several = probabilities.shape[1] > 1
    return logit(np.column_stack([any_kind, probabilities]) if several else any_kind[:, None])
