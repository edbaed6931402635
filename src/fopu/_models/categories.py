"""One reading of each post feeds an engine for reports of any kind, and one for each reason."""

import copy
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, replace
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.findings.summary import Summary
from fopu._core.layout import Layout
from fopu._core.membership import Membership
from fopu._core.posts import Posts
from fopu._core.window.records import Records
from fopu._models.opinions import Opinions
from fopu._models.panel import Panel
from fopu._models.reasons import OTHER, Renaming, reason_name, with_reasons
from fopu._models.reporters import Reporters
from fopu._models.reports import Reports
from fopu._text import Texts
from fopu._text.bases import BaseScores
from fopu._text.edition_2 import spare
from fopu._text.reader import Encoded, Reader

if TYPE_CHECKING:
    from fopu._models.fine_tuning import Tuner

MOST_REASONS = 16
BATCH_ROWS = 500  # more are slower, since their features no longer fit the cache
ON_A_BASE = {"words": 0.0, "base": 1.0}  # the first weights of the parts
FEWEST_REPORTS = 5  # or upheld verdicts, for a model with no base to be ready


class Categories:
    def __init__(
        self,
        overall: Engine,
        by_reason: bool,
        renaming: Renaming,
        *,
        reader: Reader,
        panel: Panel | None = None,
        tuner: "Tuner | None" = None,
        alone: Collection[str] = (),
    ) -> None:
        """Each of the reader's labels is a category from the start."""
        self.overall, self.by_reason, self.renaming = overall, by_reason, renaming
        self.opinions = Opinions(overall, renaming, tuner=tuner)
        self.reporters = Reporters(overall.layout.width)
        self.reasons: dict[str, Engine] = {}
        self._follow(reader, panel, alone)
        self._shown: tuple[Categories, str] | None = None
        self.last_summary: Summary | None = None  # of a model that now only scores

    @property
    def engines(self) -> dict[str | None, Engine]:
        """By category. None stands for reports of any kind."""
        return {None: self.overall} | self.reasons

    @property
    def has_base(self) -> bool:
        return self.overall.layout.has_base

    @property
    def ready(self) -> bool:
        if self.has_base or self.guidelines or not self.overall.decision.estimates.doubt:
            return True
        if self.last_summary:
            return self.last_summary.reports >= FEWEST_REPORTS
        records = self.overall.window.columns.records()
        return bool((records.suspect & (records.verdicts != 0)).sum() >= FEWEST_REPORTS)

    def are_judged(self, keys: NDArray[np.uint64]) -> Bools:
        """Whether the post with each of these hashes of texts has a verdict."""
        found, old, _ = _remembered(self.overall, keys, Records.of(len(keys), False))
        return found & old.judged

    def note_picked(self, keys: NDArray[np.uint64], *, in_stream: bool = True) -> None:
        for engine in self.engines.values():
            engine.note_picked(keys, in_stream=in_stream)

    @property
    def deciding(self) -> dict[str | None, Engine]:
        """The categories whose flags make a post's flag.

        With a base, the overall engine stands in for those that have too few reports.
        """
        return self._deciding_on_evidence() | {name: self.reasons[name] for name in self.alone}

    def _deciding_on_evidence(self) -> dict[str | None, Engine]:
        if not (self.by_reason and self.reasons):
            return {None: self.overall}
        sure: dict[str | None, Engine] = {
            name: engine
            for name, engine in self.reasons.items()
            if not (self.overall.layout.has_base and engine.decision.estimates.doubt)
        }
        return sure if len(sure) == len(self.reasons) else {None: self.overall} | sure

    def log_odds(self, encoded: Encoded) -> dict[str | None, Floats]:
        """A reason flags a post that names a group only if the overall engine does too.

        No reason can be fair by itself: hate, say, has no cases outside the groups to compare with.
        """
        if self._shown:
            whole, reason = self._shown
            return {None: whole.log_odds(encoded)[reason]}
        encoded = self.opinions.consulted(encoded)
        odds = {
            name: engine.log_odds(self.opinions.posts(name, encoded))
            for name, engine in self.engines.items()
        }
        for label in self.opinions.rare_labels if self.has_base else ():
            flagged = odds[label] > self.reasons[label].threshold
            odds[None] = np.maximum(odds[None], np.where(flagged, odds[label], -np.inf))
        if encoded.spared is not None:
            for name, engine in self.engines.items():
                odds[name] = spare(odds[name], encoded.spared, engine.threshold)
        if self.by_reason and self.overall.settings.fairness._adaptive_strength:
            named = encoded.mentions.members.any(axis=1)
            lead = np.where(named, odds[None] - self.overall.threshold, np.inf)
            for name, engine in self.reasons.items():
                odds[name] = np.minimum(odds[name], engine.threshold + lead)
        return odds

    def only(self, reason: str) -> Self:
        """One reason's category in the place of the overall one, to score with."""
        view, name = copy.copy(self), self.category_of(reason)
        view.overall, view._shown = self.reasons[name], (self, name)
        view.by_reason, view.reasons, view.guidelines, view.alone = False, {}, (), ()
        return view

    def keep_only_weights(self, summary: Summary) -> None:
        """Drop all that is known of posts and of reporters. The `summary` stands in for it."""
        for engine in self.engines.values():
            engine.keep_only_weights()
        if self.opinions.panel:
            self.opinions.panel.keep_only_weights()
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
            self._start(filter(None, map(self.renaming, reasons)))

    def relabel(self, reader: Reader, stale: set[str]) -> None:
        """Follow the reader's new guidelines. The `stale` categories start again, or go.

        No report so far was made under a new guideline, so it flags by itself.
        """
        self.reasons = {name: it for name, it in self.reasons.items() if name not in stale}
        old = self.opinions.panel
        panel = old.among(reader) if old and reader.transformers else None
        self._follow(reader, panel, {*self.alone, *stale})

    def _follow(self, reader: Reader, panel: Panel | None, alone: Collection[str]) -> None:
        labels = tuple(map(self.renaming, reader.labels))
        panel = panel or (Panel(reader) if reader.transformers else None)
        self.opinions = replace(self.opinions, labels=labels, panel=panel)
        self._start(filter(None, labels))
        # The categories that are guidelines, and those of them that flag by themselves.
        self.guidelines = tuple(filter(None, (self.renaming(it.name) for it in reader.guidelines)))
        self.alone = tuple(name for name in self.guidelines if name in alone)

    def _start(self, new: Iterable[str]) -> None:
        names = {*self.reasons, *new}
        if len(names - {OTHER}) > MOST_REASONS:
            raise FopuError(
                f"There are over {MOST_REASONS} reasons. A reason is one of a few categories, not "
                "free text: merge the rare ones, or leave them out."
            )
        self.reasons = {
            name: self.reasons.get(name) or self._engine(name) for name in sorted(names)
        }

    def category_of(self, reason: str) -> str:
        if (name := self.renaming(reason)) in self.reasons:
            return name
        known = f"It has {', '.join(self.reasons)}." if self.reasons else "It has no reasons."
        raise FopuError(f"The model has no category for the reason {reason!r}. {known}")

    def learn(
        self,
        encoded: Encoded,
        columns: Membership,
        records: Records,
        reports: Reports | None,
        *,
        first_pass: bool = True,
    ) -> None:
        self.require_records()
        if reports is None:
            self._require_no_reasons()
        else:
            reports = self.renaming.applied(reports)
        for part in self.opinions.blocks(len(records), first_pass):
            whole = part == slice(0, len(records))
            groups, said = columns[part], records[part]
            made = None if reports is None else reports.on(part)
            known = said if made is None or not self.opinions.panel else made.added_to(said)
            block = encoded if whole else encoded[part]
            block = self.opinions.consulted(block, known.suspect | known.judged)
            if made is None:
                posts = self.opinions.posts(None, block, groups)
                counts = self.overall.learn(posts, said, first_pass=first_pass)
            else:
                said, counts = self._learn_reports(block, groups, said, made, first_pass)
            self.opinions.learn(None, self.overall, block, groups, said, counts, first_pass)

    def _learn_reports(
        self,
        encoded: Encoded,
        columns: Membership,
        records: Records,
        reports: Reports,
        first_pass: bool,
    ) -> tuple[Records, Floats]:
        """Returns the records with their weighed reports, and how much each post counted."""
        weights, counts = [np.zeros(0)], [np.zeros(0)]
        for part in _from_each_named_report(reports, len(records)):
            posts = self.opinions.posts(None, encoded[part], columns[part])
            said, made = records[part], reports.on(part)
            new = np.full(len(said), first_pass)
            made = self._weighed(made, posts, said, self.overall.would_flag(posts), new, new)
            counts.append(self.overall.learn(posts, made.added_to(said), first_pass=first_pass))
            weights.append(made.weights)
        reports = replace(reports, weights=np.concatenate(weights))
        for name, said in self._by_reason(records, reports):
            engine, posts = self.reasons[name], self.opinions.posts(name, encoded, columns)
            counted = engine.learn(posts, said, first_pass=first_pass)
            self.opinions.learn(name, engine, encoded, columns, said, counted, first_pass)
        return reports.added_to(records), np.concatenate(counts)

    def correct(
        self,
        reader: Reader,
        texts: Texts,
        columns: Membership,
        news: Records,
        reports: Reports | None,
    ) -> int:
        """Take in late news, and count the items that told any engine something."""
        self.require_records()
        if reports is None:
            if (news.reported > 0).any():
                self._require_no_reasons()
            rows, places = self.overall.find_news(texts.keys(), news)
            return sum(
                self.opinions.correct(
                    None,
                    self.overall,
                    _read(reader, texts, columns, rows[part]),
                    news[rows[part]],
                    places[part],
                )
                for part in batches(len(rows))
            )
        reports = self.renaming.applied(reports)
        said = reports.added_to(news)
        rows = np.flatnonzero((said.reported > 0) | said.judged | said.hidden)
        return sum(
            self._correct(reader, texts, columns, news[rows[part]], reports, rows[part])
            for part in batches(len(rows))
        )

    def summary(self) -> Summary:
        reporters = self.reporters.doubted(self.overall.layout.visible_groups)
        summary = replace(summarize(self.overall), reporters=reporters)
        if not (self.by_reason and self.reasons):
            return summary
        return with_reasons(summary, {name: summarize(it) for name, it in self.reasons.items()})

    def _layout(self, name: str) -> Layout:
        layout = self.overall.layout
        if name in self.opinions.labels:
            return replace(layout, parts=ON_A_BASE)
        # The base scores other kinds of abuse, so this category starts without trusting it.
        return replace(layout, parts={part: float(part == "words") for part in layout.parts})

    def _engine(self, name: str) -> Engine:
        # A given prevalence is that of all abuse.
        return Engine(self._layout(name), replace(self.overall.settings, prior=None))

    def _require_no_reasons(self) -> None:
        if self.by_reason:
            raise FopuError(
                "This model has a category for each reason, so it needs a table of reports: "
                "--reports FLAGS, or `reports=` in Python."
            )

    def _weighed(
        self,
        reports: Reports,
        posts: Posts,
        records: Records,
        flagged: Bools,
        new: Bools,
        unjudged: Bools,
    ) -> Reports:
        if not any(reports.reporters):
            return reports
        said = reports.added_to(records)
        return self.reporters.weigh(
            reports,
            posts,
            flagged,
            said.verdicts,
            new_reports=new,
            new_verdicts=unjudged & said.judged,
        )

    def _by_reason(self, records: Records, reports: Reports) -> Iterator[tuple[str, Records]]:
        """A verdict on a whole post speaks only of the reasons for which it was reported."""
        none = np.full(len(records), np.nan)
        blank = replace(records, reported=np.zeros(len(records)), verdicts=none, chances=none)
        for name in self.reasons:
            own = reports.where(reports.reasons == name).added_to(blank)
            inherited = (own.reported > 0) & ~own.judged
            yield name, replace(own, verdicts=np.where(inherited, records.verdicts, own.verdicts))

    def _correct(
        self,
        reader: Reader,
        texts: Texts,
        columns: Membership,
        news: Records,
        reports: Reports,
        rows: NDArray[np.intp],
    ) -> int:
        keys, encoded = texts.keys()[rows], _read(reader, texts, columns, rows)
        posts = encoded.posts()
        found, old, flagged = _remembered(self.overall, keys, news)
        reports = self._weighed(
            reports.on(rows), posts, news, flagged, found & (old.reported == 0), found & ~old.judged
        )
        told = np.zeros(len(news), np.bool_)
        for name, said in [(None, reports.added_to(news)), *self._by_reason(news, reports)]:
            engine = self.engines[name]
            # A reporter's weight changes a little all the time. A report that is sent again must
            # not count as news for that reason.
            _, old, _ = _remembered(engine, keys, said)
            is_news = (old.reported == 0) | (said.reported > old.reported + 0.5)
            said = replace(said, reported=said.reported * is_news)
            changed, places = engine.find_news(keys, said)
            if len(changed):
                self.opinions.correct(name, engine, encoded[changed], said[changed], places)
                told[changed] = True
        return int(told.sum())

    def state(self) -> State:
        return {
            "by_reason": self.by_reason,
            "renaming": list(self.renaming.targets.items()),
            "reasons": [[name, engine.state()] for name, engine in self.reasons.items()],
            "alone": list(self.alone),
            "label_flags": dict(self.opinions.flags),
            "reporters": self.reporters.state(),
            "panel": self.opinions.panel and self.opinions.panel.state(),
            "tuner": self.opinions.tuner and self.opinions.tuner.state(),
            "last_summary": self.last_summary and asdict(self.last_summary),
        }

    @classmethod
    def restore(cls, overall: Engine, state: State | None, reader: Reader) -> Self:
        if state is None:  # format 1
            return cls(overall, False, Renaming(), reader=reader)
        renaming = Renaming.of(dict(state["renaming"]))
        tuner = None
        if state["tuner"]:
            from fopu._models.fine_tuning import Tuner

            tuner = Tuner.restore(state["tuner"])
        by_reason = bool(state["by_reason"])
        panel, alone = state.get("panel"), state.get("alone", ())
        panel = Panel.restore(reader, panel) if panel else None
        categories = cls(
            overall, by_reason, renaming, reader=reader, panel=panel, tuner=tuner, alone=alone
        )
        # A model that never counted its labels' flags has no rare labels.
        flags = state.get("label_flags", dict.fromkeys(categories.reasons, 2**62))
        categories.opinions.flags.update({str(name): int(flags[name]) for name in flags})
        categories.reporters.restore(state["reporters"])
        if summary := state.get("last_summary"):
            categories.last_summary = Summary.restore(summary)
        for name, own in state["reasons"][: MOST_REASONS + 1]:
            layout = Layout.restore(own["layout"])
            alike = layout.parts.keys() == categories._layout(name).parts.keys()
            if not alike or replace(layout, parts=overall.layout.parts) != overall.layout:
                raise ValueError("a reason's weights are not for its encoder and lexicon")
            categories.reasons[reason_name(name)] = Engine.restore(own, overall.settings.given)
        return categories


def batches(rows: int, multiple: int = 1) -> Iterator[slice]:
    size = multiple * max(BATCH_ROWS // multiple, 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def _from_each_named_report(reports: Reports, rows: int) -> Iterator[slice]:
    """Split at each report that names its reporter.

    Each report is then judged by a model that has learned exactly the posts before it.
    """
    starts = reports.posts[reports.reporters.astype(bool)].tolist()
    return starmap(slice, pairwise(sorted({0, *starts, rows})))


def _read(reader: Reader, texts: Texts, columns: Membership, rows: NDArray[np.intp]) -> Encoded:
    """Read the texts of late news, with all their groups. Only the words and a panel learn that."""
    has_use = reader.transformers and not isinstance(reader.base, BaseScores)
    reader = replace(reader, base=reader.base if has_use else None, keeps_words=False)
    encoded = reader.read([texts.string(row) for row in rows.tolist()])
    return replace(encoded, mentions=encoded.mentions + columns[rows])


def _remembered(
    engine: Engine, keys: NDArray[np.uint64], news: Records
) -> tuple[Bools, Records, Bools]:
    """Which posts the engine remembers; and for those their records, and if it flagged them."""
    places = engine.window.find(keys, news.ids)
    if not engine.window.rows:
        return places >= 0, news, places >= 0
    held = engine.window.columns.at(places)
    return (
        places >= 0,
        held.records(),
        engine.assumed.blend.scores(held.scores) > engine.assumed.cut,
    )
