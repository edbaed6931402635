from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fopu
from fopu._audit.rows import Rows, Scored
from fopu._audit.study import Candidate, Study
from fopu._cli.demo.stream import synthetic_stream
from fopu._core.window.records import Records


@dataclass
class World:
    """Synthetic scored rows whose truth the test knows and the audit does not."""

    label: np.ndarray
    member: np.ndarray
    scores: np.ndarray
    reported: np.ndarray

    @property
    def side(self):
        return np.where(self.member, "in", "out")

    def audit(self, **options):
        given = {"scores": self.scores, "reported": self.reported, "groups": self.side}
        return fopu.audit(**given | options)

    def batch(self, at=slice(None), labels=None):
        scores, records = (
            self.scores[at],
            Records.of(len(self.label), self.reported, verdicts=labels),
        )
        return Rows([Scored(scores, scores >= 0.5)], records[at], {"in": self.member[at]})

    def draw(self, size, labels=None):
        batch = self.batch(labels=labels)
        return Study(Candidate()).add(batch).draw([batch], size, seed=0)

    def reviewed(self, size, answered=None):
        """The audit after a review, of which only the first posts may be `answered`."""
        labels, chances = np.full((2, len(self.label)), np.nan)
        rows, own_chances, _ = map(list, zip(*self.draw(size), strict=True))
        labels[rows[:answered]], chances[rows] = self.label[rows[:answered]], own_chances
        return self.audit(labels=labels, review_chances=chances)

    def true_gap(self, rate):
        rows, flagged = self.label == (rate == "tpr"), self.scores >= 0.5
        return flagged[rows & self.member].mean() - flagged[rows & ~self.member].mean()


@pytest.fixture(scope="session")
def world():
    def make(rows=30_000, seed=0, *, shift=0, group_rate=0.5, false=0, brigade=0, perfect=False):
        rng = np.random.default_rng(seed)
        member = rng.random(rows) < 0.06
        label = rng.random(rows) < np.where(member, 0.35, 0.09)
        margins = rng.normal(np.where(label, 1, -2) + shift * member)
        scores = 0.6 * label + 0.4 * rng.random(rows) if perfect else 1 / (1 + np.exp(-margins))
        chance = np.where(label, np.where(member, group_rate, 0.5), false + brigade * member)
        return World(label, member, scores, rng.random(rows) < chance)

    return make


@pytest.fixture
def page_of(tmp_path):
    def written(found, **options):
        fopu.write_report(found, tmp_path / "page.html", **options)
        return (tmp_path / "page.html").read_text()

    return written


@pytest.fixture(scope="session")
def posts():
    return synthetic_stream(9000, seed=5)


@pytest.fixture(scope="session")
def moderator(posts):
    seen = posts[:5000]
    return fopu.Moderator(fairness="none").learn(seen["text"], seen["reported"].to_numpy())


@pytest.fixture
def rows(world, in_tmp_path):
    """Also written to rows.parquet, without the truth."""
    rows = world(12_000, shift=1.5)
    columns = {"score": rows.scores, "reported": rows.reported, "side": rows.side}
    pd.DataFrame(columns | {"id": np.arange(12_000) + 500}).to_parquet("rows.parquet")
    return rows


@pytest.fixture
def unseen(moderator, posts, in_tmp_path):
    """Also written to posts.parquet, without the truth, beside model.fopu."""
    moderator.save("model.fopu")
    pq.write_table(posts[5000:].drop_columns("label"), "posts.parquet")
    return posts[5000:]
