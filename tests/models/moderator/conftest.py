import numpy as np
import pytest

from fopu import Moderator
from fopu._cli.demo.stream import synthetic_stream


@pytest.fixture(scope="session")
def posts():
    """Synthetic posts, with a column that says which name a sexuality."""
    frame = synthetic_stream(40_000, seed=2).to_pandas()
    mentions = Moderator().lexicon.match(frame.text)[:, 0]
    return frame.assign(label=frame.label == 1, group=mentions)


@pytest.fixture(scope="session")
def past(posts):
    return posts[:25_000]


@pytest.fixture(scope="session")
def future(posts):
    return posts[25_000:]


@pytest.fixture(scope="session")
def model(past):
    """Shared, so never teach it more."""
    return Moderator().learn(past.text, past.reported)


@pytest.fixture(scope="session")
def f1(future):
    def measure(model, rows=future):
        flagged = model.flag(rows.text)
        return 2 * np.sum(flagged & rows.label) / (flagged.sum() + rows.label.sum())

    return measure
