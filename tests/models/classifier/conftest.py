from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def table():
    """Two positives in five are reported. Group "b" looks more positive than it is."""

    def make(rows=6000, seed=0):
        random = np.random.default_rng(seed)
        label = random.random(rows) < 0.25
        group = np.where(random.random(rows) < 0.3, "b", "a")
        X = random.normal(size=(rows, 4))
        X[:, 0] += 2.0 * label
        X[:, 1] += 2.0 * label + 2.0 * (group == "b")
        reported = label & (random.random(rows) < 0.4)
        return SimpleNamespace(X=X, label=label, reported=reported, group=group)

    return make
