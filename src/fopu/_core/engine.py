"""Learning from a stream: score each post, take a step, and count the score."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Features, Floats, Keys, State, sigmoid
from fopu._base.errors import FopuError
from fopu._core import format_1
from fopu._core.blend import MOST_POSTS, PARTS, WORDS, Blend, Lead, Sample, parts_of_scores
from fopu._core.guesses import Guesser
from fopu._core.learners.base import Observations, Restartable
from fopu._core.learners.linear_adagrad import AdaGradLearner
from fopu._core.ledger import Counted, Ledger
from fopu._core.monitor import Monitor
from fopu._core.objective import Evidence, LabelWeights, ObjectiveState, from_labels, from_samples
from fopu._core.passages import Passages
from fopu._core.posts import Posts
from fopu._core.settings import Given, Settings
from fopu._core.tally.histogram import matching_bins
from fopu._core.window.copies import Copies
from fopu._core.window.records import Records

# (rows learned, round size until then). Early rounds are small, because early gradients are large
# and all point one way.
_EARLY_ROUNDS = ((4000, 10), (12_000, 50))
_FULL_ROUND = 200
_FEWEST_CORRECTIONS_PER_ROUND = 10
_MOST_FEATURES = 1 << 26


class Engine:
    """A learner, its objective, the monitor of its held-out scores, and the ledger of its posts.

    `visible_groups` are known when scoring, so an offset to their scores closes their gaps. Other
    groups are known only while learning. For text they are guessed; otherwise they steer the
    weights.
    """

    def __init__(
        self,
        width: int,
        settings: Settings,
        visible_groups: tuple[str, ...] = (),
        *,
        shared_offset: bool = False,
        text: bool = False,
        lead: Lead | None = None,
    ) -> None:
        """With `lead`, scores are a blend of parts, which starts as that part."""
        if lead and not (text and settings.learns_post_by_post):
            raise FopuError(
                "A base and fine-tuning go with the default learner, risk and round size."
            )
        self.width, self.settings, self.visible_groups = width, settings, visible_groups
        self.learner = settings.learner.build(width, settings.seed)
        self.monitor = Monitor(settings, visible_groups, shared_offset, has_base=lead == "base")
        self.blend = Blend(lead) if lead else None
        self.ledger = Ledger(PARTS if lead else 0) if text else None
        self.copies = Copies() if text else None
        self._guesser = Guesser(width) if text and settings.learns_post_by_post else None
        self._shared_offset = shared_offset
        self._objective = settings.objective()
        self._heads: dict[int, ObjectiveState] = {}
        self._stepped_rows = 0

    @property
    def threshold(self) -> float:
        """The log-odds above which a post is flagged."""
        return float(self.calibrated(np.array(self.monitor.decision.cuts.cut)))

    def learn(
        self,
        posts: Posts,
        records: Records,
        *,
        counts: Floats | None = None,
        oracle: Any = None,
        first_pass: bool = True,
    ) -> Floats:
        """Learn the posts in order, and return how much each counted.

        `oracle` gives the fairness terms true labels, as in the paper. Posts that were learned
        before must come with `first_pass=False`, which keeps them out of the tally.
        """
        monitor, size = self.monitor, len(records)
        members = monitor.members(posts.groups, size)
        labels = None if oracle is None else np.asarray(oracle)
        weights = np.ones(size) if counts is None else counts
        if self.copies and posts.sketches is not None:
            weights = weights * (self.copies if first_pass else Copies()).weigh(posts.sketches)
        for part in self._parts(size, first_pass):
            features, said = posts.features[part], records[part]
            passages = posts.passages[part] if posts.passages and first_pass else None
            if follower := self._follower:
                seen = self.observations(said, members[part], weights[part])
                probes = (passages.features, passages.starts) if passages else None
                scores, passage_scores = follower.follow(features, seen, probes)
            else:
                passage_scores = self._passage_scores(passages)
                truth = None if labels is None else labels[part]
                scores = self._step(features, said, members[part], weights[part], truth)
            self._stepped_rows += len(scores)
            if not first_pass:
                continue
            words, (scores, parts) = scores, self._blended(scores, posts, part)
            if passages:
                peaks = self._raised(scores, words, passages.peaks(passage_scores))[passages.chosen]
                monitor.peaks.add(peaks, scores[passages.chosen] > monitor.guidance.cut)
            if self.ledger and posts.keys is not None:
                counted = Counted(scores, weights[part], np.full(len(scores), monitor.halvings))
                self.ledger.add(posts.keys[part], said, counted, parts)
            unseen = members[part, monitor.visible :]
            guesses = (
                unseen[:, :0] if self._guesser is None else self._guesser.learn(features, unseen)
            )
            guidance = monitor.guidance
            monitor.count(scores, said, members[part], guesses, weights[part])
            if monitor.guidance is not guidance:
                self._fit_blend()
            if monitor.drift_row == monitor.rows and isinstance(self.learner, Restartable):
                self.learner.restart()
        return weights

    def find_news(self, keys: Keys, news: Records) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Which of `news` tell something new, and the ledger's place of the post each is about."""
        assert self.ledger
        places = self.ledger.find(keys, news.ids)
        rows = np.flatnonzero(places >= 0)
        old, _ = self.ledger.read(places[rows])
        rows = rows[old.amended(news[rows]).differ_from(old)]
        return rows, places[rows]

    def correct(self, posts: Posts, news: Records, places: NDArray[np.intp]) -> int:
        """Amend the records at `places` and learn the changes. Returns how many items were new."""
        assert self.ledger
        members = self.monitor.members(posts.groups, len(news))
        left, corrected = np.arange(len(news)), 0
        while len(left):  # several items of news about one post are taken in turn
            rows = left[np.sort(np.unique(places[left], return_index=True)[1])]
            left = np.setdiff1d(left, rows)
            old, _ = self.ledger.read(places[rows])
            rows = rows[old.amended(news[rows]).differ_from(old)]
            old, counted = self.ledger.read(places[rows])
            new = old.amended(news[rows])
            scores = self._relearn(posts.features[rows], old, new, members[rows], counted.weights)
            if self.blend:
                parts = self.ledger.parts[places[rows]].astype(np.float64)
                parts[:, WORDS] = scores
                scores = self.blend.scores(parts)
            # A brigade's posts scored high only because its reports were believed. Once they are
            # dismissed, count the posts at their lower, corrected scores.
            scores = np.where(
                new.verdicts < old.reported, np.minimum(scores, counted.scores), counted.scores
            )
            self.monitor.recount(
                counted, scores, old, new, members[rows], self._guesses(posts.features[rows])
            )
            self.ledger.amend(places[rows], new, scores)
            corrected += len(rows)
        return corrected

    def log_odds(self, posts: Posts) -> Floats:
        """Calibrated log-odds of being positive, less the offsets of the groups seen and guessed.

        A score is raised where one of the post's passages is far worse.
        """
        _, cuts, margin, mention_margin = self.monitor.decision
        words, passages = self.learner.scores(posts.features), posts.passages
        scores, _ = self._blended(words, posts)
        if passages and len(passages.features):
            apart = self._passage_scores(passages)
            if mention_margin is None:
                peaks = self._raised(scores, words, passages.peaks(apart)) - margin
            else:
                named = posts.groups.members.any(axis=1) if posts.groups else 0
                peaks = passages.highest(apart) - margin - mention_margin * named
            # Raising a score that stays below the cut would flag nothing, and spoil the
            # calibration.
            scores = np.where(peaks > np.maximum(scores, cuts.cut), peaks, scores)
        seen, guessed = np.split(cuts.offsets, [self.monitor.visible])
        if posts.groups and posts.groups.members.any():
            scores = scores - _mean_offsets(posts.groups.members, seen)
        if guessed.any():
            scores = scores - _mean_offsets(self._guesses(posts.features), guessed)
        return self.calibrated(scores)

    def would_flag(self, posts: Posts) -> Bools:
        """A quick guess at the flags, by the last refreshed cut and without groups' offsets."""
        scores, _ = self._blended(self.learner.scores(posts.features), posts)
        return scores > self.monitor.guidance.cut

    def in_doubt(self, posts: Posts) -> Bools:
        """The posts that are worth a Transformer's time."""
        assert self.blend
        words = self.learner.scores(posts.features)
        return self.blend.in_doubt(parts_of_scores(words, posts.base, None))

    def calibrated(self, scores: Floats) -> Floats:
        """The log-odds that the learner's scores stand for."""
        curve = self.monitor.decision.estimates.overall
        return curve.slope * scores + curve.intercept

    @property
    def _follower(self) -> AdaGradLearner | None:
        """The learner, if it can learn post by post. It cannot when groups steer the weights."""
        steers = (
            self._guesser is None
            and self.monitor.names
            and self.settings.fairness._adaptive_strength
        )
        if isinstance(self.learner, AdaGradLearner) and self.settings.learns_post_by_post:
            return None if steers else self.learner
        return None

    def _blended(
        self, words: Floats, posts: Posts, rows: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """The scores of these rows, and the parts that a blend made them of."""
        if self.blend is None:
            return words, np.zeros((len(words), 0))
        base, tuned = (None if it is None else it[rows] for it in (posts.base, posts.tuned))
        parts = parts_of_scores(words, base, tuned)
        return self.blend.scores(parts), parts

    def _raised(self, scores: Floats, words: Floats, peaks: Floats) -> Floats:
        """What `scores` would be if each post's words scored as its worst sentence does."""
        if self.blend is None:
            return peaks
        weight = max(self.blend.weights["words"], 1e-9)
        return np.asarray(scores + weight * (peaks - words))

    def _fit_blend(self) -> None:
        monitor = self.monitor
        if not (self.blend and self.ledger) or monitor.has_few_reports:
            return
        places = self.ledger.latest(MOST_POSTS)
        records, counted = self.ledger.read(places)
        counts = counted.weights * 0.5 ** (monitor.halvings - counted.halvings)
        lift, false_rate = monitor.guidance.lift, float(monitor.guidance.rates[0, 1])
        parts = self.ledger.parts[places].astype(np.float64)
        before = self.blend.scores(parts)
        self.blend.fit(Sample(parts, records, counts, lift, monitor.given_rate, false_rate))
        # New weights shift and stretch the scores. A cut chosen on the old ones would miss its aim.
        bins = matching_bins(before, self.blend.scores(parts), counts)
        monitor.move_scores(bins)
        self.ledger.move_scores(bins)

    def _guesses(self, features: Features) -> Bools:
        if not self._guesser:
            return np.zeros((len(features), 0), np.bool_)
        return self._guesser.guess(features)

    def _passage_scores(self, passages: Passages | None) -> Floats:
        some = passages and len(passages.features)
        return self.learner.scores(passages.features) if passages and some else np.zeros(0)

    def _parts(self, rows: int, first_pass: bool) -> Iterator[slice]:
        """The monitor's blocks, or the learner's rounds. Learn each before asking for the next."""
        start = 0
        while start < rows:
            if self._follower:
                size = self.monitor.rows_left_in_block if first_pass else rows
            else:
                size = self.settings.round_size or self._rows_left_in_round()
            yield slice(start, start + size)
            start += size

    def _rows_left_in_round(self) -> int:
        # Unlike AdaGrad, plain gradient descent would take a full step on a small, noisy round.
        early = () if self.settings.learner.optimizer == "ogd" else _EARLY_ROUNDS
        age = self._stepped_rows - self.monitor.drift_row
        size = next((size for until, size in early if age < until), _FULL_ROUND)
        return size - self._stepped_rows % size

    def observations(self, records: Records, members: Bools, weights: Floats) -> Observations:
        guidance = self.monitor.guidance
        log_ratios = records.log_ratios(*guidance.report_rates(members))
        shifts, before = guidance.shifts(members), np.zeros(len(records))
        return Observations(shifts, before, log_ratios, weights, guidance.rates[0, 0])

    def _evidence(
        self, scores: Floats, records: Records, members: Bools, counts: Floats
    ) -> Evidence:
        settings, guidance = self.settings, self.monitor.guidance
        rates, lift = guidance.report_rates(members), guidance.lift
        if settings.labels == "samples" and settings.prior:
            weights = from_samples(records.reported, settings.prior)
        else:
            weights = records.label_weights(*rates, expected=sigmoid(scores + lift))
        weights = LabelWeights(counts * weights.positive, counts * weights.negative)
        cut = -lift if settings.fairness.literal else guidance.cut
        log_ratios = records.log_ratios(*rates)
        groups = members if settings.fairness._uses_terms else members[:, self.monitor.visible :]
        return Evidence(weights, groups, log_ratios, cut=cut, lift=lift, counts=counts)

    def _step(
        self, features: Features, records: Records, members: Bools, counts: Floats, oracle: Any
    ) -> Floats:
        heads = dict(self._heads)  # kept only if the step succeeds

        def criterion(head: int, scores: Floats) -> tuple[float, Floats]:
            evidence = self._evidence(scores, records, members, counts)
            if oracle is not None:
                evidence = evidence._replace(fairness_weights=from_labels(oracle))
            state = self._heads.get(head, ObjectiveState())
            value, gradient, heads[head] = self._objective(scores, evidence, state)
            return value, gradient

        scores = self.learner.step(features, criterion)
        self._heads = heads
        return scores

    def _relearn(
        self, features: Features, old: Records, new: Records, members: Bools, weights: Floats
    ) -> Floats:
        """Learn late news of posts, and return their scores from just before.

        A late report first undoes the step that its post made as an unreported one. A verdict
        undoes nothing: undoing a dismissed report would keep lowering the post's score after it was
        low enough, and hundreds of dismissals would erase much else.
        """
        so_far = self.monitor.lateness
        self.monitor.note_news(len(new))
        # If reports usually come late, they all raise scores and new posts all lower them. Learned
        # one by one, they would swing the weights of common words. So they are summed in rounds, in
        # which AdaGrad damps those words.
        if (follower := self._follower) and not so_far.is_usual:
            now = self.observations(new, members, np.where(new.judged, 1.0, weights))
            before = self.observations(old, members, weights).after * ~new.judged
            return follower.amend(
                features, now._replace(before=before), self.monitor.lateness.in_bulk
            )
        scores, old = self.learner.scores(features), old.blanked(new.judged)
        # With no new posts to balance them, more reports would only teach it to flag everything.
        rows = np.flatnonzero(new.judged | (np.arange(len(new)) < so_far.room_for_reports))
        size = max(-(-len(rows) // 2), _FEWEST_CORRECTIONS_PER_ROUND)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]

            def change(head: int, scores: Floats, part: Any = part) -> tuple[float, Floats]:
                state = self._heads.get(head, ObjectiveState())
                was, now = (
                    self._objective(
                        scores,
                        self._evidence(scores, said[part], members[part], weights[part]),
                        state,
                    )
                    for said in (old, new)
                )
                return now[0] - was[0], now[1] - was[1]

            scores[part] = self.learner.step(features[part], change)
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
            "ledger": self.ledger and self.ledger.state(),
            "copies": self.copies and self.copies.state(),
            "guesser": None if self._guesser is None else self._guesser.state(),
            "blend": self.blend and self.blend.state(),
            "stepped_rows": self._stepped_rows,
        }

    @classmethod
    def restore(cls, state: State, given: Given | None = None) -> Self:
        if format_1.wrote(state):
            state = format_1.upgraded(state)
        settings = Settings.restore(state["settings"], given)
        if not 0 < (width := int(state["width"])) <= _MOST_FEATURES:
            raise ValueError(f"it claims {width} features")
        visible, shared = tuple(state["visible_groups"]), bool(state["shared_offset"])
        text, lead = bool(state["ledger"]), state["blend"] and state["blend"]["lead"]
        engine = cls(width, settings, visible, shared_offset=shared, text=text, lead=lead)
        for name in ("learner", "monitor", "ledger", "copies", "blend"):
            if part := getattr(engine, name):
                part.restore(state[name])
        if engine._guesser is not None:
            engine._guesser.restore(state["guesser"])
        engine._heads = {int(head): ObjectiveState.restore(s) for head, s in state["heads"].items()}
        engine._stepped_rows = int(state["stepped_rows"])
        return engine


def _mean_offsets(members: Bools, offsets: Floats) -> Floats:
    return np.asarray((members * offsets).sum(axis=1) / np.maximum(members.sum(axis=1), 1))
