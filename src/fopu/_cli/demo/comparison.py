"""Train three models on the same reports, and mark them against the truth on unseen posts."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.errors import FopuWarning
from fopu._models.moderator import Moderator

APPROACHES: dict[str, dict[str, Any]] = {
    "Unreported = clean": {"report_rate": 1.0, "fairness": "none"},
    "PU learning": {"fairness": "none"},
    "Fair PU learning": {},
}


@dataclass(frozen=True)
class Rates:
    """The shares of abusive and of harmless posts that were flagged."""

    abusive: float
    harmless: float


@dataclass(frozen=True)
class Contender:
    name: str
    model: Moderator
    f1: float
    mean_score: float
    overall: Rates
    with_identity: Rates
    without_identity: Rates

    @property
    def gap(self) -> float:
        inside, outside = self.with_identity, self.without_identity
        return abs(inside.abusive - outside.abusive) + abs(inside.harmless - outside.harmless)


def split(stream: pa.Table, rows: int) -> tuple[pa.Table, pa.Table]:
    """The first rows to learn from, and those of the rest that do not repeat one of them."""
    seen, rest = stream.slice(0, rows), stream.slice(rows)
    return seen, rest.filter(pc.invert(pc.is_in(rest["text"], seen["text"])))


def compare(seen: pa.Table, unseen: pa.Table, seed: int) -> Iterator[Contender]:
    for name, settings in APPROACHES.items():
        with warnings.catch_warnings():
            if settings:  # the baselines are wrong on purpose
                warnings.simplefilter("ignore", FopuWarning)
            model = Moderator(seed=seed, **settings).learn(seen["text"], np.array(seen["reported"]))
        yield _marked(name, model, unseen)


def _marked(name: str, model: Moderator, posts: pa.Table) -> Contender:
    assessment = model.assess(posts["text"])
    flagged, named = assessment.flagged, assessment.groups.any(axis=1)
    abusive = np.array(posts["label"]) == 1
    f1 = 2 * (flagged & abusive).sum() / (flagged.sum() + abusive.sum())
    overall, inside, outside = (
        Rates(flagged[rows & abusive].mean(), flagged[rows & ~abusive].mean())
        for rows in (np.ones_like(named), named, ~named)
    )
    return Contender(name, model, f1, assessment.score.mean(), overall, inside, outside)
