"""fopu's own models on the paper's splits. They learn the training rows' reports, and no more."""

import warnings

from fopu._base.arrays import State
from fopu._base.errors import FopuWarning
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.posts import Posts
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._models.classifier import FOPUClassifier
from fopu._models.moderator import Moderator
from fopu._paper.data.dataset import MENTIONS, Dataset
from fopu._paper.metrics import measure
from fopu._paper.plan import HIDDEN
from fopu._paper.splits import split


def fit_product(name: str, seed: int, data: Dataset) -> State:
    (rows, reported, group, _), _, test = split(data, HIDDEN, seed, blind=True)
    with warnings.catch_warnings(action="ignore", category=FopuWarning):
        if not data.has_texts:
            model = FOPUClassifier(random_state=seed).fit(rows, reported, sensitive_features=group)
            return measure(model.predict(test.rows), test.labels, test.group)
        moderator = Moderator(fine_tune="minilm" if name == "fine-tuned" else None, seed=seed)
        moderator.learn(rows, reported, groups=None if data.group_name == MENTIONS else group)
        return measure(moderator.flag(test.rows), test.labels, test.group)


def estimate_report_rate(hidden: float, seed: int, data: Dataset) -> State:
    """What fopu's defaults estimate in one pass over the training rows and their reports."""
    (rows, reported, *_), *_ = split(data, hidden, seed, blind=True)
    if data.has_texts:
        with warnings.catch_warnings(action="ignore", category=FopuWarning):
            summary = Moderator(fairness="none").learn(rows, reported).summary()
    else:
        engine = Engine(rows.shape[1], Settings())
        engine.learn(Posts(rows), Records.of(len(rows), reported))
        summary = summarize(engine, sampled=False)
    return {"report_rate": float(summary.report_rate or 1.0)}
