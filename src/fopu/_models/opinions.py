"""The parts of a score that come from outside an engine: the bases' and a fine-tuned model's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fopu._base.arrays import Bools, Floats
from fopu._core.engine import Engine
from fopu._core.window.records import Records
from fopu._core.window.window import Places
from fopu._models.panel import BLOCK_ROWS, Evidence, Panel
from fopu._models.reasons import Renaming
from fopu._text.reader import Encoded

if TYPE_CHECKING:
    from fopu._models.fine_tuning import Tuner

_FEW_FLAGS, _FLAGS_PER_REPORT = 10, 0.25
_READERS = ""


@dataclass
class Opinions:
    """Transformers serve every category. The `overall` engine picks the posts that they read."""

    overall: Engine
    renaming: Renaming
    labels: tuple[str | None, ...] = ()  # the category of each of the reader's labels
    panel: Panel | None = None
    tuner: "Tuner | None" = None
    # How many posts each label has flagged, and under `_READERS` how many were reported.
    flags: Counter[str] = field(default_factory=Counter)

    def rare_labels(self) -> list[str]:
        """The base's kinds of abuse that come too seldom for reports to judge, as threats do."""
        if not (self.labels and self.overall.layout.has_base):
            return []
        most = _FEW_FLAGS + _FLAGS_PER_REPORT * self.flags[_READERS]
        return [name for name in self.labels if name and self.flags[name] <= most]

    def consulted(self, encoded: Encoded, needed: Bools | None = None) -> Encoded:
        """The same posts, with the Transformers' scores of those in doubt.

        `needed` is given with posts that are about to be learned: those that people spoke of.
        """
        to_learn = needed is not None

        def lead(posts: Encoded) -> Floats:
            return self.overall.lead(self.posts(None, posts), to_learn=to_learn)

        if self.panel:
            encoded = self.panel.consulted(encoded, lead, needed)
        if self.tuner is None or encoded.words is None:
            return encoded
        tuned = np.full(len(encoded), np.nan)
        asked = self.overall.in_doubt(self.posts(None, encoded), to_learn=to_learn)
        tuned[asked] = self.tuner.scores(encoded.words[asked].tolist())
        return replace(encoded, tuned=tuned)

    def posts(self, category: str | None, encoded: Encoded) -> Encoded:
        """The posts as a category's engine takes them, with the bases' score for that category."""
        own = [1 + at for at, label in enumerate(self.labels) if category and label == category]
        opinions = encoded.base_odds if encoded.opinions is None else encoded.opinions
        if opinions is None or not (own or self.overall.layout.has_base):
            return encoded
        return replace(encoded, base=opinions[:, own or [0]].max(axis=1))

    def blocks(self, rows: int, first_pass: bool) -> Iterator[slice]:
        """Runs of posts that the Transformers score before they learn them. Learn each in turn."""
        start = 0
        while start < rows:
            size = self.overall.rows_left_in_block if self.tuner and first_pass else rows
            size = min(size, BLOCK_ROWS) if self.panel else size
            yield slice(start, min(start + size, rows))
            start += size

    def learn(
        self,
        category: str | None,
        engine: Engine,
        encoded: Encoded,
        records: Records,
        counts: Floats,
        first_pass: bool,
    ) -> None:
        """From posts that a category's engine has just learned."""
        if category is None and first_pass:
            new = counts > 0.5  # not a flood's copies
            for name in filter(None, dict.fromkeys(self.labels)):
                odds: Any = self.posts(name, encoded).base
                self.flags[name] += int(np.sum(new & (odds > 0)))
            self.flags[_READERS] += int(np.sum(new & records.suspect))
        if self.panel and first_pass:
            members = engine.window.members(encoded.groups, len(records))
            evidence = _evidence(engine, records, members, counts)
            self.panel.learn(self._heads(category), encoded, evidence, is_late=False)
        if self.tuner and category is None:
            assert encoded.words is not None and encoded.tuned is not None
            asked = np.flatnonzero(~np.isnan(encoded.tuned))
            members = engine.window.members(encoded.groups[asked], len(asked))
            seen = engine.assumed.observations(records[asked], members, counts[asked])
            self.tuner.learn(encoded.words[asked].tolist(), seen, engine.settings.seed)

    def correct(
        self, category: str | None, engine: Engine, encoded: Encoded, news: Records, places: Places
    ) -> None:
        """Give a category's engine late news, as `Engine.correct` does, and its heads too."""
        rows = np.unique(places, return_index=True)[1]
        old, _, _ = engine.window.read(places[rows])
        encoded = self.panel.read(encoded) if self.panel else encoded
        engine.correct(self.posts(category, encoded), news, places)
        new, members, counts = engine.window.read(places[rows])
        if category is None:
            self.flags[_READERS] += int(np.sum(new.suspect & ~old.suspect & (counts > 0.5)))
        if self.panel:
            for part in (slice(at, at + BLOCK_ROWS) for at in range(0, len(rows), BLOCK_ROWS)):
                evidence = _evidence(engine, new[part], members[part], counts[part], old[part])
                self.panel.learn(self._heads(category), encoded[rows[part]], evidence, is_late=True)

    def _heads(self, category: str | None) -> list[str | None]:
        heads = [*self.panel.heads] if self.panel else []
        if category is None:
            return heads[: self.overall.layout.has_base]
        return [name for name in heads[1:] if self.renaming(name) == category]


def _evidence(
    engine: Engine, records: Records, members: Bools, counts: Floats, old: Records | None = None
) -> Evidence:
    """In a raid, only verdicts are believed."""
    seen = engine.assumed.observations(records, members, counts, old)
    weights = seen.weights * (records.judged | (not engine.is_raided))
    reports = records.suspect if old is None else records.reported - old.reported
    return Evidence(seen.before, seen.after, weights, records.judged, float(counts @ reports))
