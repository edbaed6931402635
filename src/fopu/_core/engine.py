"""Learning from a stream: score each post, take a step, and keep its record."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from fopu._base.arrays import Bools, Features, Floats, Keys, State
from fopu._base.errors import FopuError
from fopu._core.aims import Threshold
from fopu._core.decision import changes
from fopu._core.decision.assumptions import Assumptions
from fopu._core.decision.decision import Decision, cut_for, fit
from fopu._core.decision.guard import Guard
from fopu._core.decision.tally import Tally
from fopu._core.layout import Layout
from fopu._core.learners.guesses import Guesser
from fopu._core.learners.linear_adagrad import AdaGradLearner
from fopu._core.posts import Posts
from fopu._core.rounds import Rounds
from fopu._core.settings import Given, Settings
from fopu._core.window.copies import Copies
from fopu._core.window.fading import STALE
from fopu._core.window.records import NO_ID, Records
from fopu._core.window.window import Places, Scored, Window

# Assumptions last for a share of the rows since the start or the last drift, within these bounds.
_REFRESH_SHARE, _SOONEST_REFRESH, _LATEST_REFRESH = 0.1, 100, 40_000
_LEAST_ROWS_BETWEEN_DRIFTS = 5000


class Engine:
    """A learner's weights, and the window of its posts' records.

    All else is worked out at fixed rows, so the size of the calls makes no difference.
    """

    def __init__(self, layout: Layout | int, settings: Settings) -> None:
        """A number stands for the layout of that many features, and nothing else."""
        self.layout = layout = layout if isinstance(layout, Layout) else Layout(layout)
        if layout.parts and not (layout.text and settings.learns_post_by_post):
            raise FopuError(
                "A base and fine-tuning go with the default learner, risk and round size."
            )
        self.settings, self.visible = settings, len(layout.visible_groups)
        self.learner = settings.learner.build(layout.width, settings.seed)
        self.window = Window(layout.columns, layout.visible_groups)
        self.copies = Copies() if layout.text else None
        guesses = layout.text and settings.learns_post_by_post
        self._guesser = Guesser(layout.width) if guesses else None
        self._rounds = Rounds(settings, self.visible)
        self._refresh()
        self._next_look = self._next_refresh

    @cached_property
    def decision(self) -> Decision:
        """What scoring needs, worked out from every post so far."""
        return fit(self.window, self.settings, self.layout)

    @property
    def threshold(self) -> float:
        """The log-odds above which a post is flagged."""
        return self.decision.threshold

    @property
    def rows_left_in_block(self) -> int:
        """How many more posts are learned under the present assumptions."""
        return self._next_look - self.window.rows

    @property
    def is_raided(self) -> bool:
        return bool((follower := self._follower) and follower.is_raided)

    def tally(self) -> Tally:
        return Tally(self.window, self.decision.blend, self.settings, self.layout)

    def cut_for(self, aim: Threshold) -> float:
        """Where another threshold than the settings' would cut the blended scores."""
        return cut_for(aim, self.tally(), self.decision.estimates)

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
        before must come with `first_pass=False`, which keeps them out of the window.
        """
        self.__dict__.pop("decision", None)
        members = self.window.members(posts.groups, len(records))
        weights = np.ones(len(records)) if counts is None else counts
        if self.copies and posts.sketches is not None:
            weights = weights * (self.copies if first_pass else Copies()).weigh(posts.sketches)
        for rows in self._blocks(len(records), first_pass):
            said, truth = records[rows], None if oracle is None else np.asarray(oracle)[rows]
            scored = self._step(posts, rows, said, members[rows], weights[rows], truth, first_pass)
            if first_pass:
                keys = None if posts.keys is None else posts.keys[rows]
                self.window.add(keys, said, members[rows], weights[rows], scored)
                if self.rows_left_in_block <= 0:
                    self._end_block()
        return weights

    def find_news(self, keys: Keys, news: Records) -> tuple[Places, Places]:
        """Which of `news` tell something new, and the window's place of the post each is about."""
        places = self.window.find(keys, news.ids)
        rows = np.flatnonzero(places >= 0)
        old, _, _ = self.window.read(places[rows])
        rows = rows[old.amended(news[rows]).differ_from(old)]
        return rows, places[rows]

    def correct(self, posts: Posts, news: Records, places: Places) -> int:
        """Edit the records at `places`, with a step for each. Returns how many items were new."""
        self.__dict__.pop("decision", None)
        told = self.window.members(posts.groups, len(news))
        left, corrected = np.arange(len(news)), 0
        while len(left):  # several items of news about one post are taken in turn
            rows = left[np.sort(np.unique(places[left], return_index=True)[1])]
            left = np.setdiff1d(left, rows)
            old, _, _ = self.window.read(places[rows])
            rows = rows[old.amended(news[rows]).differ_from(old)]
            old, members, counts = self.window.read(places[rows])
            new, members = old.amended(news[rows]), members | told[rows]
            features = posts.features[rows]
            own, raided = self._step_late(features, places[rows], old, new, members, counts)
            self.window.amend(places[rows], new, members, posts.parts(own, rows), raided)
            corrected += len(rows)
        return corrected

    def note_picked(self, texts: Keys, *, in_stream: bool = True) -> None:
        """As `Window.note_picked`."""
        if self.window.note_picked(texts, in_stream).judged.any():
            self.__dict__.pop("decision", None)

    def log_odds(self, posts: Posts) -> Floats:
        """Calibrated log-odds of being positive, less the offsets of the groups seen and guessed.

        A score is raised where one of the post's passages is far worse.
        """
        decision, own = self.decision, self.learner.scores(posts.features)
        scores = decision.blend.scores(posts.parts(own))
        named = posts.groups.members if posts.groups else np.zeros((len(own), 0), np.bool_)
        is_named, offsets = np.asarray(named.any(axis=1)), np.zeros(len(own))
        if is_named.any():
            offsets += _mean_offsets(named, decision.offsets[: self.visible])
        if self._guesser and (guessed := decision.offsets[self.visible :]).any():
            guesses = self._guesser.guess(posts.features)
            offsets += _mean_offsets(guesses, guessed[: guesses.shape[1]])
        if not (posts.passages and len(posts.passages.features)):
            return decision.calibrated(scores - offsets)
        guard, apart = decision.guard, self.learner.scores(posts.passages.features)
        peaks = decision.blend.with_own(scores, own, guard.peaks(posts.passages, apart, own))
        return decision.calibrated(guard.raised(scores, peaks, is_named, offsets, decision.cut))

    def lead(self, posts: Posts, *, to_learn: bool) -> Floats:
        """How far each post is above the cut, in log-odds, without groups' offsets."""
        known = self.assumed if to_learn else self.decision
        scores = known.blend.scores(posts.parts(self.learner.scores(posts.features)))
        return known.estimates.overall.slope * (scores - known.cut)

    def in_doubt(self, posts: Posts, *, to_learn: bool) -> Bools:
        """The posts that are worth a Transformer's time."""
        blend = self.assumed.blend if to_learn else self.decision.blend
        return blend.in_doubt(posts.parts(self.learner.scores(posts.features)))

    def forget(self, ids: Keys, texts: Keys) -> bool:
        """Keep nothing that tells of these posts, and say if there was any.

        Their `texts` find those that were learned without an id.
        """
        held = self.window.columns
        gone = np.where(held.ids == NO_ID, np.isin(held.texts, texts), np.isin(held.ids, ids))
        if gone.any():
            self.window.forget(np.flatnonzero(gone))
            if self.copies:
                self.copies.forget()
        return bool(gone.any())

    def keep_only_weights(self) -> None:
        """Drop every record, and keep the decision. The engine must learn no more."""
        _ = self.decision  # worked out while there are records
        self.window = Window(self.layout.columns, tuple(self.window.groups))
        self.copies = self.copies and Copies()
        for part in (self.learner, self._guesser):
            if isinstance(part, AdaGradLearner | Guesser):
                part.keep_only_weights()
        self._refresh()

    @property
    def _follower(self) -> AdaGradLearner | None:
        """The learner, if it can learn post by post. It cannot when groups steer the weights."""
        steers = (
            self._guesser is None
            and self.window.groups
            and self.settings.fairness._adaptive_strength
        )
        if isinstance(self.learner, AdaGradLearner) and self.settings.learns_post_by_post:
            return None if steers else self.learner
        return None

    def _blocks(self, rows: int, first_pass: bool) -> Iterator[slice]:
        """Blocks, or the paper's rounds. Learn each before asking for the next."""
        start = 0
        while start < rows:
            if self._follower:
                size = self.rows_left_in_block if first_pass else rows
            else:
                size = self._rounds.rows_left(self.window.drift_row)
            yield slice(start, start + size)
            start += size

    def _step(
        self,
        posts: Posts,
        rows: slice,
        records: Records,
        members: Bools,
        weights: Floats,
        oracle: Any,
        first_pass: bool,
    ) -> Scored:
        features, assumed, size = posts.features[rows], self.assumed, len(records)
        passages = posts.passages[rows] if posts.passages and first_pass else None
        if follower := self._follower:
            outside = assumed.blend.scores(posts.parts(np.zeros(size), rows))
            reports = np.maximum(records.reported, records.verdicts == 1)
            own, apart, raided = follower.follow(
                features,
                assumed.observations(records, members, weights),
                assumed.watch(reports, records.judged, members, outside) if first_pass else None,
                (passages.features, passages.starts) if passages else None,
            )
        else:
            has_some = passages and len(passages.features)
            apart = self.learner.scores(passages.features) if passages and has_some else np.zeros(0)
            own = self._rounds.step(
                self.learner, features, records, members, weights, assumed, oracle
            )
            raided = np.zeros(size, np.bool_)
        peaks, guesses = np.full(size, np.nan), members[:, :0]
        if passages:
            peaks[passages.chosen] = Guard().peaks(passages, apart, own)[passages.chosen]
        if self._guesser is not None and first_pass:
            guesses = self._guesser.learn(features, members[:, self.visible :])
        return Scored(posts.parts(own, rows), peaks, guesses, raided)

    def _step_late(
        self,
        features: Features,
        places: Places,
        old: Records,
        new: Records,
        members: Bools,
        counts: Floats,
    ) -> tuple[Floats, Bools]:
        """Returns the posts' scores from just before, and whether a raid was on.

        A late report first undoes the step that its post made as an unreported one. A verdict
        undoes nothing: undoing a dismissed report would keep lowering the post's score after it was
        low enough, and hundreds of dismissals would erase much else.
        """
        reported, dismissed = new.suspect & ~old.suspect, old.suspect & (new.verdicts == 0)
        assumed, old = self.assumed, old.blanked(new.judged)
        if not (follower := self._follower):
            # With no new posts to balance them, more reports would teach it to flag everything.
            counts = counts * (new.judged | (self.window.clock.staleness < STALE))
            scores = self._rounds.amend(self.learner, features, old, new, members, counts, assumed)
            return scores, np.zeros(len(new), np.bool_)
        parts = self.window.columns.scores[places]
        parts[:, 0] = 0
        reports = reported * np.where(new.judged, 1, new.reported) - dismissed
        scores, _, raided = follower.follow(
            features,
            assumed.observations(new, members, counts, old),
            assumed.watch(reports, new.judged, members, assumed.blend.scores(parts)),
            late=True,
        )
        return scores, raided

    def _end_block(self) -> None:
        window = self.window
        settled = window.rows - window.drift_row >= _LEAST_ROWS_BETWEEN_DRIFTS
        changed = settled and not self.is_raided and self._follow_changes()
        if changed or window.rows >= self._next_refresh:
            window.thin()
            self._refresh()
        self._next_look = min(self._next_refresh, window.rows + changes.POSTS_BETWEEN_LOOKS)

    def _follow_changes(self) -> bool:
        if changes.has_drifted(self.window, self.assumed):
            self.window.note_drift(changes.RECENT_POSTS)
            if isinstance(self.learner, AdaGradLearner):
                self.learner.restart()
            return True
        if self.settings.given_rate(1.0):
            return False
        thorough = self.window.rows >= self._next_refresh
        posts = changes.POSTS_OF_A_SLIGHT_CHANGE if thorough else changes.RECENT_POSTS
        if recent := changes.posts_since_reporting_changed(self.window, self.assumed, posts):
            self.window.begin_era(recent)
        return recent > 0

    def _refresh(self) -> None:
        window = self.window
        if not self.is_raided:  # its end is judged by what held before it
            self.assumed = Assumptions.of(window, self.settings, self.layout)
            window.seen_rate = self.assumed.rate
        span = int(_REFRESH_SHARE * (window.rows - window.drift_row))
        self._next_refresh = window.rows + min(max(span, _SOONEST_REFRESH), _LATEST_REFRESH)

    def state(self) -> State:
        return {
            "layout": self.layout.state(),
            "settings": self.settings.state(),
            "learner": self.learner.state(),
            "rounds": self._rounds.state(),
            "window": self.window.state(),
            "copies": self.copies and self.copies.state(),
            "guesser": None if self._guesser is None else self._guesser.state(),
            "assumed": self.assumed.state(),
            "next": [self._next_look, self._next_refresh],
            "decision": self.decision.state(),
        }

    @classmethod
    def restore(cls, state: State, given: Given | None = None) -> Self:
        layout = Layout.restore(state["layout"])
        engine = cls(layout, Settings.restore(state["settings"], given))
        for name in ("learner", "_rounds", "window", "copies", "_guesser"):
            if (part := getattr(engine, name)) is not None:
                part.restore(state[name.removeprefix("_")])
        groups = len(engine.window.groups)
        if state["assumed"] is None:
            engine._refresh()
            engine._next_look = engine.window.rows + 1
        else:
            engine.assumed = Assumptions.restore(state["assumed"], layout, groups)
            engine._next_look, engine._next_refresh = map(int, state["next"])
        if engine.rows_left_in_block <= 0:
            raise ValueError("its counts of rows disagree")
        if saved := state["decision"]:
            offsets = min(max(len(saved["cuts"]) - 1, engine.visible), groups)
            engine.decision = Decision.restore(saved, layout, groups, offsets)
        return engine


def _mean_offsets(members: Bools, offsets: Floats) -> Floats:
    members = members[:, : len(offsets)]
    return np.asarray((members * offsets).sum(axis=1) / np.maximum(members.sum(axis=1), 1))
