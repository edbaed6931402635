"""One round: score the rows, take a step, count the scores."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from fopu._base.arrays import Bools, Features, Floats, State
from fopu._core.feedback import Feedback
from fopu._core.findings import summarize
from fopu._core.learners.base import Restartable
from fopu._core.membership import Membership
from fopu._core.monitor import Monitor
from fopu._core.objective import Evidence, ObjectiveState, from_labels, from_samples
from fopu._core.passages import Passages
from fopu._core.settings import Settings
from fopu._core.summary import Summary

# Until so many rows, rounds of so many: early gradients are large and all point one way.
_EARLY_ROUNDS = ((4000, 10), (12_000, 50))
_FULL_ROUND = 200
_CORRECTIONS_PER_ROUND = 10
_MOST_FEATURES = 1 << 26


class Engine:
    """A learner, its objective, and the monitor of its held-out scores.

    `visible_groups` are known when scoring, so thresholds close their gaps. Any other group shapes
    the weights.
    """

    def __init__(
        self,
        width: int,
        settings: Settings,
        visible_groups: tuple[str, ...] = (),
        *,
        shared_offset: bool = False,
    ) -> None:
        self.width, self.settings, self.visible_groups = width, settings, visible_groups
        self.learner = settings.learner.build(width, settings.seed)
        self.monitor = Monitor(settings, visible_groups, shared_offset)
        self._shared_offset = shared_offset
        self._objective = settings.objective()
        self._heads: dict[int, ObjectiveState] = {}
        self.stepped_rows = 0

    @property
    def rows(self) -> int:
        return self.monitor.rows

    @property
    def threshold(self) -> float:
        """The log-odds above which a row is flagged."""
        estimates, cuts, _ = self.monitor.current
        return estimates.overall.slope * cuts.cut + estimates.overall.intercept

    def learn(
        self,
        features: Features,
        reported: Any,
        groups: Membership | None = None,
        *,
        verdicts: Any = None,
        review_chances: Any = None,
        oracle: Any = None,
        first_pass: bool = True,
    ) -> Floats:
        """Learn the rows in order, and return the score that each had before its round.

        `oracle` gives the fairness terms true labels, as in the paper. Rows that were learned
        before must come with `first_pass=False`, which keeps them out of the tally.
        """
        said = Feedback.of(len(features), reported, verdicts, review_chances)
        return self.learn_from(features, said, groups, oracle=oracle, first_pass=first_pass)[0]

    def learn_from(
        self,
        features: Features,
        feedback: Feedback,
        groups: Membership | None,
        *,
        passages: Passages | None = None,
        oracle: Any = None,
        first_pass: bool = True,
    ) -> tuple[Floats, Floats]:
        """As `learn`. Also returns how often the tally had halved when each row entered it."""
        monitor = self.monitor
        members = monitor.members(groups, len(features))
        labels = None if oracle is None else np.asarray(oracle)
        held_out, halvings = np.zeros((2, len(features)))
        for part in self._rounds(len(features)):
            said = feedback[part]
            if passages and first_pass:
                sample = passages[part]
                peaks = self._peaks(sample)[sample.chosen]
            evidence = self._evidence(said, members[part])
            if labels is not None:
                evidence = evidence._replace(fairness_weights=from_labels(labels[part]))
            scores = held_out[part] = self._step(features[part], evidence)
            if first_pass:
                if passages:
                    monitor.peaks.add(peaks, scores[sample.chosen] > monitor.cut)
                monitor.count(scores, said, members[part])
                halvings[part] = monitor.halvings
                if monitor.drift_row == monitor.rows and isinstance(self.learner, Restartable):
                    self.learner.restart()
        return held_out, halvings

    def batches(self, rows: int, about: int) -> Iterator[slice]:
        """Cut `rows` into batches that split no round. Learn each before asking for the next."""
        size, start = self.settings.round_size or _FULL_ROUND, 0
        while start < rows:
            begun = 0 if self.settings.round_size else self.stepped_rows % size
            stop = start + size * max(about // size, 1) - begun
            yield slice(start, stop)
            start = stop

    def relearn(self, features: Features, old: Feedback, new: Feedback, members: Bools) -> None:
        """Take back the gradient that `old` feedback gave these rows, and apply that of `new`."""
        for start in range(0, len(features), _CORRECTIONS_PER_ROUND):
            part = slice(start, start + _CORRECTIONS_PER_ROUND)
            before, after = (self._evidence(said[part], members[part]) for said in (old, new))

            def change(
                head: int, scores: Floats, before: Evidence = before, after: Evidence = after
            ) -> tuple[float, Floats]:
                state = self._heads.get(head, ObjectiveState())
                was, now = (self._objective(scores, each, state) for each in (before, after))
                return now[0] - was[0], now[1] - was[1]

            self.learner.step(features[part], change)

    def scores(self, features: Features, passages: Passages | None = None) -> Floats:
        """The learner's own scores, raised where one of a row's `passages` is far worse."""
        scores = self.learner.scores(features)
        if passages is None or not len(passages.features):
            return scores
        _, cuts, margin = self.monitor.current
        peaks = self._peaks(passages) - margin
        # Below the cut a peak changes no decision, and would only spoil the calibration.
        return np.where(peaks > np.maximum(scores, cuts.cut), peaks, scores)

    def log_odds(self, scores: Floats, mentions: Bools | None = None) -> Floats:
        """Calibrated log-odds of being positive, less the mean offset of the visible groups."""
        estimates, cuts, _ = self.monitor.current
        if mentions is not None and mentions.any():
            offsets = (mentions * cuts.offsets).sum(axis=1) / np.maximum(mentions.sum(axis=1), 1)
            scores = scores - offsets
        return estimates.overall.slope * scores + estimates.overall.intercept

    def flags(self, scores: Floats, mentions: Bools | None = None) -> Bools:
        return self.log_odds(scores, mentions) > self.threshold

    def summary(self) -> Summary:
        return summarize(self.monitor, self.settings)

    def _peaks(self, passages: Passages) -> Floats:
        some = len(passages.features)
        return passages.peaks(self.learner.scores(passages.features) if some else np.zeros(0))

    def _rounds(self, rows: int) -> Iterator[slice]:
        # Plain gradient descent does not shorten its steps for a small round's noise.
        early = () if self.settings.learner.optimizer == "ogd" else _EARLY_ROUNDS
        start = 0
        while start < rows:
            if (size := self.settings.round_size) is None:
                age = self.stepped_rows - self.monitor.drift_row
                size = next((size for until, size in early if age < until), _FULL_ROUND)
                # The same rounds, however the stream is cut into calls.
                size -= self.stepped_rows % size
            yield slice(start, start + size)
            start += size

    def _evidence(self, feedback: Feedback, members: Bools) -> Evidence:
        settings, fairness = self.settings, self.settings.fairness
        weights, reports = feedback.weigh(*self.monitor.report_rates(members))
        if settings.labels == "samples" and settings.prior:
            weights = from_samples(feedback.reported, settings.prior)
        groups = members if fairness._uses_terms else members[:, len(self.visible_groups) :]
        lift = self.monitor.lift
        cut = -lift if fairness.literal else self.monitor.cut
        return Evidence(weights, groups, reports, cut=cut, lift=lift)

    def _step(self, rows: Features, evidence: Evidence) -> Floats:
        heads = dict(self._heads)  # kept only if the step succeeds

        def criterion(head: int, scores: Floats) -> tuple[float, Floats]:
            state = self._heads.get(head, ObjectiveState())
            value, gradient, heads[head] = self._objective(scores, evidence, state)
            return value, gradient

        scores = self.learner.step(rows, criterion)
        self._heads = heads
        self.stepped_rows += len(scores)
        return scores

    def state(self) -> State:
        return {
            "width": self.width,
            "settings": self.settings.state(),
            "visible_groups": list(self.visible_groups),
            "shared_offset": self._shared_offset,
            "learner": self.learner.state(),
            "heads": {str(head): state.state() for head, state in self._heads.items()},
            "monitor": self.monitor.state(),
            "stepped_rows": self.stepped_rows,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        settings = Settings.restore(state["settings"])
        if not 0 < (width := int(state["width"])) <= _MOST_FEATURES:
            raise ValueError(f"it claims {width} features")
        visible = tuple(state["visible_groups"])
        engine = cls(width, settings, visible, shared_offset=bool(state["shared_offset"]))
        engine.learner.restore(state["learner"])
        engine.monitor.restore(state["monitor"])
        engine._heads = {int(head): ObjectiveState.restore(s) for head, s in state["heads"].items()}
        engine.stepped_rows = int(state["stepped_rows"])
        return engine
