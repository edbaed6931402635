"""All that a classifier has learned: how to read a table, scale it, score it and decide on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from fopu._base.arrays import Features, Floats, State, restored
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.findings.summary import Notice, Summary
from fopu._core.learners import Linear
from fopu._core.membership import Membership
from fopu._core.objective import Fairness
from fopu._core.posts import Posts
from fopu._core.settings import Given, Settings
from fopu._models.classifier import by_group
from fopu._models.classifier.encoding import Encoding
from fopu._models.classifier.inputs import Inputs
from fopu._models.classifier.rows import Places, Rows
from fopu._models.classifier.scaling import Scaler
from fopu._models.older.engines import restored_engine

_CHUNK_ROWS = 4000  # rows are scaled a chunk at a time, so X is never copied whole
_RARE = 0.2  # a report rate
# Some posts are surely abuse, which shows the report rate. In a table no row may be sure.
_UNSURE = Notice(
    "rare_reports",
    "Even the likeliest rows are seldom reported. Either few positives get reported, as the "
    "probabilities assume, or no row is surely positive, and they read far too high. The order of "
    "the rows holds either way. Give the report rate or the prior.",
)


@dataclass
class Learned:
    inputs: Inputs
    scaler: Scaler
    engine: Engine
    # The engine gives up some accuracy to be fair without the groups. A threshold for each group
    # needs none of that, so where it is cheap, a twin learns the same rows unconstrained.
    twin: Engine | None = None

    @classmethod
    def start(cls, inputs: Inputs, rows: Rows, settings: Settings, scale: bool) -> Self:
        first, is_linear = inputs.features(rows.X[:1]), isinstance(settings.learner, Linear)
        if not (width := first.shape[1]):
            raise FopuError(
                "No column holds numbers, or values that recur: nothing can be learned."
            )
        # The linear step size suits rows of length about 1; networks expect columns of deviation 1.
        scaler = Scaler.suited_to(first, scale=scale, spread=width**-0.5 if is_linear else 1.0)
        found = cls(inputs, scaler, Engine(width, settings))
        if is_linear and rows.groups.names and settings.fairness._adaptive_strength:
            found.twin = Engine(width, replace(settings, fairness=Fairness("none")))
        return found

    def learn(
        self, rows: Rows, order: Places, batches: Iterable[tuple[Places, bool]] | None = None
    ) -> None:
        """Each batch says whether it is new. By default each row comes once, in order."""
        vars(self).pop("offsets", None)
        chunks = [order[chunk] for chunk in self._chunks(len(order))]
        for places in chunks:
            self.scaler.observe(self.inputs.features(rows.X[places], self.scaler.centre))
        for places, is_new in batches or ((places, True) for places in chunks):
            posts = Posts(self._features(rows.X[places]), rows.groups[places])
            records, counts = rows.records[places], rows.counts[places]
            for engine in filter(None, (self.engine, self.twin)):
                engine.learn(posts, records, counts=counts, first_pass=is_new)

    def log_odds(self, X: Any, engine: Engine | None = None) -> Floats:
        return np.concatenate([_log_odds(engine or self.engine, it) for it in self._read(X)])

    def margins(self, X: Any, groups: Any) -> Floats:
        """Above zero a row is flagged. A group that the model has not met has no offset."""
        if groups is None:
            if isinstance(chance := self.engine.settings.threshold, float):
                return self.log_odds(X) - float(np.log(chance / (1 - chance)))
            return self.log_odds(X) - self.engine.threshold
        engine = self.twin or self.engine
        log_odds, met = self.log_odds(X, engine), engine.window.groups
        groups = Membership.of_columns(groups, len(log_odds))
        if groups.names and not set(met) & set(groups.names):
            had = ", ".join(map(repr, met[:8])) or "no groups"
            raise FopuError(
                f"The model has not met the group {groups.names[0]!r}, nor any of the others. Give "
                f"the same columns of groups as in training, where it had {had}."
            )
        known = dict(zip(met, self.offsets, strict=False))
        moved = groups.members @ np.array([known.get(name, 0.0) for name in groups.names])
        return np.asarray(log_odds - engine.threshold - moved - self.offsets[-1])

    def effects(self, X: Any, widths: Sequence[int]) -> Floats:
        """What each column adds to each row's log-odds. `widths` counts each one's features."""
        column = np.repeat(np.arange(len(widths)), widths)
        found = []
        for features in map(np.asarray, self._read(X)):  # scaled, so that zero is the average
            without = [
                _log_odds(self.engine, features * (column != at)) for at in range(len(widths))
            ]
            found.append(_log_odds(self.engine, features) - np.array(without))
        return np.hstack(found).T

    def line(self) -> tuple[Floats, Floats]:
        """The log-odds' slopes and intercept, in the features' own units."""
        learner: Any = self.engine.learner
        if self.inputs.stack or not isinstance(self.engine.settings.learner, Linear):
            raise AttributeError("Only the linear learner, with no base, has coef_ and intercept_.")
        scores = np.array([0.0, 1.0, learner.intercept])
        at_zero, at_one, at_centre = self.engine.decision.calibrated(scores)
        slopes = np.atleast_2d((at_one - at_zero) * learner.weights / self.scaler.scale)
        return slopes, at_centre - slopes @ self.scaler.centre

    def summary(self, *, sampled: bool) -> Summary:
        found, estimates = summarize(self.engine, sampled=sampled), self.engine.decision.estimates
        is_fitted = self.engine.settings.fits_the_rate and not estimates.doubt
        notices = [_UNSURE] if is_fitted and estimates.overall.rate < _RARE else []
        notices += by_group.lasting_gap(self.engine) if self._decides_by_group else ()
        return replace(found, notices=[*found.notices, *notices])

    @cached_property
    def offsets(self) -> Floats:
        """Of the threshold, in log-odds: each group's, and last one for every row."""
        if not self._decides_by_group:
            return np.zeros(len(self.engine.window.groups) + 1)
        return by_group.fit_offsets(self.twin or self.engine, self.engine.settings.fairness)

    def state(self) -> State:
        return {
            "engine": self.engine.state(),
            "scaler": self.scaler.state(),
            "encoding": self.inputs.encoding and self.inputs.encoding.state(),
            "by_group": {"twin": self.twin and self.twin.state(), "offsets": self.offsets},
        }

    @classmethod
    def restore(cls, state: State, given: Given | None, stack: State | None = None) -> Self:
        engine = restored_engine(state["engine"], given)
        inputs = Inputs(state.get("encoding") and Encoding.restore(state["encoding"]), stack or {})
        found = cls(inputs, Scaler.restore(state["scaler"], engine.layout.width), engine)
        if saved := state.get("by_group"):
            twin = saved["twin"] and Engine.restore(saved["twin"], engine.settings.given)
            if twin and (twin.layout, twin.window.groups) != (engine.layout, engine.window.groups):
                raise ValueError("its two sets of weights disagree")
            found.twin, size = twin, len(engine.window.groups) + 1
            found.offsets = restored(saved["offsets"], like=np.empty(size))
        return found

    @property
    def _decides_by_group(self) -> bool:
        fairness = self.engine.settings.fairness
        is_wanted = fairness.constraint != "none" and fairness.strength
        doubts = (it.decision.estimates.doubt for it in (self.engine, self.twin) if it)
        return bool(self.engine.window.groups and is_wanted and not any(doubts))

    def _chunks(self, rows: int) -> Iterator[slice]:
        round_size = self.engine.settings.round_size or 1
        yield from gen_batches(rows, -(-_CHUNK_ROWS // round_size) * round_size)

    def _features(self, matrix: Any) -> Features:
        return self.scaler.transform(self.inputs.features(matrix, self.scaler.centre))

    def _read(self, X: Any) -> Iterator[Features]:
        matrix = self.inputs.matrix(X)
        return (self._features(matrix[chunk]) for chunk in self._chunks(matrix.shape[0]))


def _log_odds(engine: Engine, features: Features) -> Floats:
    return engine.decision.calibrated(engine.learner.scores(features))
