"""One reading of each post feeds an engine for reports of any kind, and one for each reason."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fopu._base.arrays import Bools, Floats, Keys
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.findings.summary import Summary
from fopu._core.layout import Layout
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._core.window.window import Places
from fopu._models.opinions import Opinions
from fopu._models.panel import Panel
from fopu._models.reasons import OTHER, Renaming, with_reasons
from fopu._models.reporters import News, Reporters
from fopu._models.reports import Reports
from fopu._text import Texts
from fopu._text.bases import BaseScores, HubClassifier
from fopu._text.bases.guidelines import Guideline
from fopu._text.edition_2 import spare
from fopu._text.encoders.hashed import without_alibis
from fopu._text.reader import Encoded, Reader

if TYPE_CHECKING:
    from fopu._models.fine_tuning import Tuner

MOST_REASONS = 16
BATCH_ROWS = 500  # more are slower, since their features no longer fit the cache
FEWEST_REPORTS = 5  # or upheld verdicts, for a model with no base to be ready
_ON_A_BASE = {"words": 0.0, "base": 1.0}  # the first weights of the parts


class Categories:
    """All that a text model has learned. Each of the reader's labels is a category from the start.

    The category None stands for reports of any kind.
    """

    def __init__(
        self,
        reader: Reader,
        overall: Engine,
        renaming: Renaming,
        by_reason: bool = False,
        tuner: "Tuner | None" = None,
        panel: Panel | None = None,
    ) -> None:
        self.overall, self.by_reason, self.renaming = overall, by_reason, renaming
        self.opinions = Opinions(overall, renaming, tuner=tuner)
        self.reporters = Reporters(overall.layout.width)
        self.reasons: dict[str, Engine] = {}
        self.alone: Collection[str] = ()  # the guidelines that flag by themselves
        self.last_summary: Summary | None = None  # of a model that now only scores
        self._follow(reader, panel)

    @property
    def engines(self) -> dict[str | None, Engine]:
        return {None: self.overall} | self.reasons

    @property
    def has_base(self) -> bool:
        return self.overall.layout.has_base

    @property
    def ready(self) -> bool:
        if not self.overall.decision.estimates.doubt or self.has_base or self.guidelines:
            return True
        if self.last_summary:
            return self.last_summary.reports >= FEWEST_REPORTS
        records = self.overall.window.columns.records()
        return bool((records.suspect & (records.verdicts != 0)).sum() >= FEWEST_REPORTS)

    @property
    def deciding(self) -> dict[str | None, Engine]:
        """The categories whose flags make a post's flag.

        With a base, the overall engine stands in for those that have too few reports.
        """
        sure: dict[str | None, Engine] = {
            name: engine
            for name, engine in self.reasons.items()
            if self.by_reason and not (self.has_base and engine.decision.estimates.doubt)
        }
        if not sure or len(sure) < len(self.reasons):
            sure = {None: self.overall} | sure
        return sure | {name: self.reasons[name] for name in self.alone}

    def category_of(self, reason: str) -> str:
        if (name := self.renaming(reason)) in self.reasons:
            return name
        known = f"It has {', '.join(self.reasons)}." if self.reasons else "It has no reasons."
        raise FopuError(f"The model has no category for the reason {reason!r}. {known}")

    def log_odds(self, posts: Encoded) -> dict[str | None, Floats]:
        """A reason flags a post that names a group only if the overall engine does too.

        No reason can be fair by itself: hate, say, has no cases outside the groups to compare with.
        """
        posts, engines = self.opinions.consulted(posts), self.engines
        odds = {name: self._log_odds(name, it, posts) for name, it in engines.items()}
        for label in self.opinions.rare_labels():
            flagged = odds[label] > engines[label].threshold
            odds[None] = np.maximum(odds[None], np.where(flagged, odds[label], -np.inf))
        if posts.spared is not None:
            odds = {name: spare(odds[name], posts.spared, engines[name].threshold) for name in odds}
        if self.by_reason and self.overall.settings.fairness._adaptive_strength:
            named = posts.groups.members.any(axis=1)
            lead = np.where(named, odds[None] - self.overall.threshold, np.inf)
            for name, engine in self.reasons.items():
                odds[name] = np.minimum(odds[name], engine.threshold + lead)
        return odds

    def _log_odds(self, name: str | None, engine: Engine, posts: Encoded) -> Floats:
        if posts.has_contacts is not None:
            features = without_alibis(posts.features, posts.has_contacts, engine.learner.scores)
            posts = replace(posts, features=features)
        return engine.log_odds(self.opinions.posts(name, posts))

    def summary(self) -> Summary:
        reporters = self.reporters.doubted(self.overall.layout.visible_groups)
        summary = replace(summarize(self.overall), reporters=reporters)
        if not (self.by_reason and self.reasons):
            return summary
        return with_reasons(summary, {name: summarize(it) for name, it in self.reasons.items()})

    def note_picked(self, keys: Keys, *, in_stream: bool = True) -> None:
        for engine in self.engines.values():
            engine.note_picked(keys, in_stream=in_stream)

    def keep_only_weights(self, summary: Summary) -> None:
        """Drop all that is known of posts and of reporters. The `summary` stands in for it."""
        for part in filter(None, [*self.engines.values(), self.opinions.panel]):
            part.keep_only_weights()
        self.reporters = Reporters(self.overall.layout.width)
        self.last_summary = replace(summary, reporters=[])

    def require_records(self, to: str = "learn") -> None:
        if self.last_summary:
            raise FopuError(
                f"This copy of the model is for scoring only, and lacks the records to {to}. Use "
                "the whole model, or start a new one from this: --base, or `base=` in Python."
            )

    def admit(self, reasons: Iterable[object]) -> None:
        """Start a category for each new reason. It learns from the next post on."""
        self.require_records()
        if self.by_reason:
            self._start(map(self.renaming, reasons))

    def set_guidelines(self, wanted: tuple[Guideline, ...]) -> None:
        """No report so far was made under a new or reworded one, so it flags by itself."""
        if not wanted and self.has_base and self.reader.base is None:
            raise FopuError(
                "This model starts from its guidelines alone, so it needs at least one."
            )
        stale = {self.renaming(each.name) for each in {*wanted} ^ {*self.reader.guidelines}}
        if taken := self.reasons.keys() & stale.difference(self.guidelines):
            raise FopuError(
                f"The model has a category {min(taken)!r} already. Choose another name."
            )
        reader, panel = replace(self.reader, guidelines=wanted), self.opinions.panel
        self.reasons = {name: it for name, it in self.reasons.items() if name not in stale}
        self._follow(reader, panel.among(reader) if panel and reader.transformers else None)
        self.alone = [name for name in self.guidelines if name in {*self.alone, *stale}]

    def _follow(self, reader: Reader, panel: Panel | None) -> None:
        self.reader, self.opinions.labels = reader, tuple(map(self.renaming, reader.labels))
        self.opinions.panel = panel or (Panel(reader) if reader.transformers else None)
        self.guidelines = tuple(filter(None, (self.renaming(it.name) for it in reader.guidelines)))
        self._start(self.opinions.labels)

    def _start(self, new: Iterable[str | None]) -> None:
        names = sorted({*self.reasons, *filter(None, new)})
        if len({*names} - {OTHER}) > MOST_REASONS:
            raise FopuError(
                f"There are over {MOST_REASONS} reasons. A reason is one of a few categories, not "
                "free text: merge the rare ones, or leave them out."
            )
        settings = replace(self.overall.settings, prior=None)  # that is the share of all abuse
        self.reasons = {
            name: self.reasons.get(name) or Engine(self.layout(name), settings) for name in names
        }

    def layout(self, reason: str) -> Layout:
        layout = replace(self.overall.layout, base_learns=reason in self.guidelines)
        if reason in self.opinions.labels:
            return replace(layout, parts=_ON_A_BASE)
        # The base scores other kinds of abuse, so this category starts without trusting it.
        return replace(layout, parts={part: float(part == "words") for part in layout.parts})

    def learn(
        self,
        posts: Encoded,
        columns: Membership,
        records: Records,
        reports: Reports | None,
        *,
        first_pass: bool = True,
    ) -> None:
        """`columns` are groups that the texts do not show. Only `reports` teach the reasons."""
        table = self._renamed(reports, is_needed=True)
        posts = replace(posts, groups=posts.groups + columns)
        for part in self.opinions.blocks(len(records), first_pass):
            said, made = records[part], table.on(part)
            known = made.added_to(said)
            block = self.opinions.consulted(posts[part], known.suspect | known.judged)
            made, counts = self._learn_overall(block, said, made, first_pass)
            self.opinions.learn(None, self.overall, block, made.added_to(said), counts, first_pass)
            for name, engine in () if reports is None else self.reasons.items():
                own, seen = made.for_reason(name, said), self.opinions.posts(name, block)
                counts = engine.learn(seen, own, first_pass=first_pass)
                self.opinions.learn(name, engine, block, own, counts, first_pass)

    def _learn_overall(
        self, posts: Encoded, records: Records, reports: Reports, first_pass: bool
    ) -> tuple[Reports, Floats]:
        """Returns the reports with their weights, and how much each post counted.

        Each is weighed by its account's record so far, and judged by the score that its post had
        just before it was learned. So the size of the calls makes no difference.
        """
        engine, posts = self.overall, self.opinions.posts(None, posts)
        if not any(reports.reporters):
            return reports, engine.learn(posts, reports.added_to(records), first_pass=first_pass)
        weights, counts, verdicts = [], [], reports.added_to(records).verdicts
        for part in reports.runs(len(records), lambda: engine.rows_left_in_block):
            some, said, assumed = posts[part], records[part], engine.assumed
            news = News(np.full(len(said), first_pass), ~np.isnan(verdicts[part]) & first_pass)
            made = self.reporters.weigh(reports.on(part), some, verdicts[part], news)
            counts.append(engine.learn(some, made.added_to(said), first_pass=first_pass))
            if first_pass:
                scores = assumed.blend.scores(engine.window.columns.scores[-len(said) :])
                self.reporters.note_flags(made, some, scores > assumed.cut, news)
            weights.append(made.weights)
        return replace(reports, weights=np.concatenate(weights)), np.concatenate(counts)

    def correct(
        self, texts: Texts, columns: Membership, news: Records, reports: Reports | None
    ) -> int:
        """Take in late news, and count the posts of which any engine learned something."""
        table = self._renamed(reports, is_needed=bool(news.reported.any()))
        said = table.added_to(news)
        rows = np.flatnonzero((said.reported > 0) | said.judged | said.hidden | said.drawn)
        keys, news, table = texts.keys()[rows], news[rows], table.on(rows)
        # Late news teaches only the words and a panel.
        has_use = self.reader.transformers and not isinstance(self.reader.base, BaseScores)
        reader = replace(self.reader, base=self.reader.base if has_use else None, keeps_words=False)

        def read(chosen: slice | Places) -> Encoded:
            posts = reader.read(map(texts.string, rows[chosen].tolist()))
            return replace(posts, groups=posts.groups + columns[rows[chosen]])

        if any(table.reporters):
            table = self._weighed_late(table, read, keys, said[rows])
        told = np.zeros(len(rows), np.bool_)
        for name, engine in self.engines.items():
            said = table.for_reason(name, news) if name else table.added_to(news)
            if reports is not None:
                # A reporter's weight changes a little all the time. A report that is sent again
                # must not count as news for that reason.
                before = remembered(engine, keys, said)[1].reported
                is_news = (before == 0) | (said.reported > before + 0.5)
                said = replace(said, reported=said.reported * is_news)
            new, places = engine.find_news(keys, said)
            for part in batches(len(new)):
                self.opinions.correct(name, engine, read(new[part]), said[new[part]], places[part])
            told[new[np.unique(places, return_index=True)[1]]] = True
        return int(told.sum())

    def _weighed_late(
        self, reports: Reports, read: Callable[[slice], Encoded], keys: Keys, said: Records
    ) -> Reports:
        found, old, flagged = remembered(self.overall, keys, said)
        new_reports, new_verdicts = found & (old.reported == 0), found & said.judged & ~old.judged
        weights = []
        for part in reports.runs(len(said), lambda: BATCH_ROWS):
            posts, news = read(part), News(new_reports[part], new_verdicts[part])
            made = self.reporters.weigh(reports.on(part), posts, said.verdicts[part], news)
            self.reporters.note_flags(made, posts, flagged[part], news)
            weights.append(made.weights)
        return replace(reports, weights=np.concatenate(weights))

    def _renamed(self, reports: Reports | None, *, is_needed: bool) -> Reports:
        self.require_records()
        if reports is None and is_needed and self.by_reason:
            raise FopuError(
                "This model has a category for each reason, so it needs a table of reports: "
                "--reports FLAGS, or `reports=` in Python."
            )
        return Reports.of([], [], [], []) if reports is None else self.renaming.applied(reports)


def layout_of(reader: Reader) -> Layout:
    """That of the overall engine, for a model that starts with this reader."""
    names, tuned = reader.lexicon.names if reader.lexicon else (), reader.keeps_words
    parts = _ON_A_BASE if reader.base or reader.guidelines else {"words": 1.0} if tuned else {}
    learns = isinstance(reader.base, HubClassifier) if reader.base else bool(reader.guidelines)
    return Layout(reader.width, names, text=True, parts=parts, tuned=tuned, base_learns=learns)


def batches(rows: int, multiple: int = 1) -> Iterator[slice]:
    size = multiple * max(BATCH_ROWS // multiple, 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def remembered(engine: Engine, keys: Keys, news: Records) -> tuple[Bools, Records, Bools]:
    """Which posts the engine remembers; and for those their records, and if it flagged them."""
    found = (places := engine.window.find(keys, news.ids)) >= 0
    if not engine.window.rows:
        return found, news, found
    held, assumed = engine.window.columns.at(places), engine.assumed
    return found, held.records(), assumed.blend.scores(held.scores) > assumed.cut
