import numpy as np
import pytest

from fopu._core.window.window import Scored, Window


@pytest.fixture(scope="session")
def window_of():
    """A window of posts with these scores, none of them faded, and no learner."""

    def make(scores, records, members=None, weights=1.0):
        size = len(scores)
        members = np.zeros((size, 0), bool) if members is None else members[:, None]
        window = Window(1, ("group",) * members.shape[1])
        if size:
            scored = Scored(
                scores[:, None], np.full(size, np.nan), members[:, :0], np.zeros(size, bool)
            )
            window.add(None, records, members, np.ones(size), scored)
            window.columns.stamps[:] = window.clock.now + np.log2(weights)
        window.clock = window.clock.at(window.clock.now, size, window.clock.reports)
        return window

    return make
