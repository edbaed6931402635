"""Hedge: the shares in which a network's heads are mixed (App. D)."""

import numpy as np

from fopu._base.arrays import Floats

# Deep heads start slowly. Without a floor they would lose their share, and so their gradient,
# before they could earn it back (Sahoo et al. 2017).
_FLOOR_OF_AN_EVEN_SHARE = 0.2


def reweigh(shares: Floats, losses: Floats, discount: float) -> Floats:
    """Multiply each share by `discount ** loss`, keep it above the floor, and normalise."""
    # Only differences matter, and a PU risk can be far enough below zero to overflow.
    discounted = shares * discount ** (losses - losses.min())
    floored = np.maximum(discounted / discounted.sum(), _FLOOR_OF_AN_EVEN_SHARE / len(shares))
    return np.asarray(floored / floored.sum())
