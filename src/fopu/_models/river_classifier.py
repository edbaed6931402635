"""`RiverClassifier`: the engine behind River's conventions."""

import zlib
from typing import Any

import numpy as np

from fopu._base import modelfile
from fopu._base.arrays import SparseRows, State, sigmoid
from fopu._base.errors import FopuError, require
from fopu._base.public import public
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.findings.summary import Summary
from fopu._core.membership import Membership
from fopu._core.posts import Posts
from fopu._core.settings import FairnessChoice, Settings, fairness_settings
from fopu._core.window.records import Records
from fopu._models.older.engines import restored_engine

require("river", "river")

from river import base  # noqa: E402

_COLUMNS = 1 << 18


@public
class RiverClassifier(base.Classifier):
    """Fair online learning from reports, one row at a time.

    A row maps names to numbers or to strings, which are categories. As for River's linear models,
    standardise the numbers first. The label says whether the row was reported; the prediction is
    whether it is positive.

    Parameters
    ----------
    fairness
        "eod", "dp" or "none"; or a `Fairness`. It acts on the groups given to `learn_one`.
    report_rate, prior
        The share of positives that are reported, or of rows that are positive. Give at most one;
        by default they are estimated.
    """

    def __init__(
        self,
        fairness: FairnessChoice = "eod",
        report_rate: float | None = None,
        prior: float | None = None,
    ) -> None:
        self.fairness, self.report_rate, self.prior = fairness, report_rate, prior
        settings = Settings(
            fairness=fairness_settings(fairness),
            report_rate=report_rate,
            prior=prior,
            threshold=0.5,
        )
        self._engine = Engine(_COLUMNS, settings)
        self._calibrate()

    def learn_one(
        self, x: dict[Any, Any], y: Any, group: Any = None, verdict: bool | None = None
    ) -> None:
        """`group` is a value, or a mapping of several by their kind. `verdict` is the truth."""
        groups = {kind: [it] for kind, it in group.items()} if isinstance(group, dict) else [group]
        assumed = self._engine.assumed
        self._engine.learn(
            Posts(_hashed(x), Membership.of_columns(groups, 1)), Records.of(1, y, verdicts=verdict)
        )
        # A fit costs as much as many rows, so it is made only as often as learning makes one.
        if self._engine.assumed is not assumed:
            self._calibrate()

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        at_zero, at_one = self._log_odds_at
        odds = at_zero + (at_one - at_zero) * self._engine.learner.scores(_hashed(x))
        positive = float(sigmoid(odds)[0])
        return {False: 1 - positive, True: positive}

    def summary(self) -> Summary:
        """The estimated report rate, prevalence, precision and recall, and each group's gaps."""
        return summarize(self._engine)

    def __getstate__(self) -> State:
        """A pickle holds what was learned as a model file does, so that later releases open it."""
        return vars(self) | {"_engine": modelfile.dumps(self._engine.state())}

    def __setstate__(self, attributes: State) -> None:
        vars(self).update(attributes)
        state = modelfile.loads(attributes["_engine"], name="The pickle")
        self._engine = restored_engine(state, {"fairness": self.fairness})

    def _calibrate(self) -> None:
        self._log_odds_at = self._engine.decision.calibrated(np.array([0.0, 1.0])).tolist()


def _hashed(x: dict[Any, Any]) -> SparseRows:
    """Scaled to a length of about 1, which the learner's step size suits."""
    row: dict[int, float] = {}
    for name, value in x.items():
        key, number = (f"{name}={value}", 1.0) if isinstance(value, str) else (str(name), value)
        if number and not np.isnan(number):
            if np.isinf(number):
                raise FopuError(f"The feature {name!r} is infinite.")
            column = zlib.crc32(key.encode(errors="replace")) % _COLUMNS
            row[column] = row.get(column, 0.0) + number
    columns = sorted(row)
    values = np.array([row[column] for column in columns], np.float32) / np.sqrt(len(row) or 1)
    return SparseRows(
        np.array([0, len(row)]), np.array(columns, np.int32), values.astype(np.float32), _COLUMNS
    )
