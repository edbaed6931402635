"""Train three models on the same reports, and mark them against the truth on unseen posts."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.errors import FopuWarning
from fopu._models.moderator import Moderator
from fopu._paper.metrics import measure

APPROACHES: dict[str, dict[str, Any]] = {
    "Unreported = clean": {"report_rate": 1.0, "fairness": "none"},
    "PU learning": {"fairness": "none"},
    "Fair PU learning": {},
}


class Contender(NamedTuple):
    name: str
    model: Moderator
    figures: dict[str, float]  # those of `measure`, and two more


def split(stream: pa.Table, rows: int) -> tuple[pa.Table, pa.Table]:
    """The first rows to learn from, and those of the rest that do not repeat one of them."""
    seen, rest = stream.slice(0, rows), stream.slice(rows)
    return seen, rest.filter(pc.invert(pc.is_in(rest["text"], seen["text"])))


def contender(name: str, seen: pa.Table, unseen: pa.Table, seed: int) -> Contender:
    with warnings.catch_warnings():
        if settings := APPROACHES[name]:  # the baselines are wrong on purpose
            warnings.simplefilter("ignore", FopuWarning)
        model = Moderator(seed=seed, **settings).learn(seen["text"], np.array(seen["reported"]))
    found, abusive = model.assess(unseen["text"]), np.array(unseen["label"]) == 1
    figures = {"mean_score": found.score.mean(), "fpr": found.flagged[~abusive].mean()}
    names_a_group = np.asarray(found.groups.any(axis=1))
    return Contender(name, model, figures | measure(found.flagged, abusive, names_a_group))
