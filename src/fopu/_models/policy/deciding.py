"""From scores and rules to one of three outcomes, each with its cause."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State
from fopu._core.aims import PrecisionTarget
from fopu._core.findings.notices import unmet
from fopu._core.findings.summary import Notice
from fopu._models.assessment import Assessment, ReasonScores
from fopu._models.categories import Categories
from fopu._models.policy.precedents import Precedents
from fopu._models.policy.terms import TermLists
from fopu._models.policy.thresholds import Lines, Thresholds
from fopu._text import Texts, Tokens, tokenize
from fopu._text.markup import Markup, Visible, visible

Outcome = Literal["allow", "review", "hide"]
Cause = Literal["score", "verdict", "review_term", "harmless_term", "quote"]
# Given a text's row and what it quotes, this returns the part that nobody wrote before.
Unwritten = Callable[[int, str], str]

OUTCOMES = np.array(get_args(Outcome), object)
_ALLOW, _REVIEW, _HIDE = range(3)


@dataclass(frozen=True)
class Policy:
    """All that can change without retraining."""

    # By reason. Those under None are for a model with no reasons, and for reasons not listed.
    thresholds: Mapping[str | None, Thresholds] = field(default_factory=dict)
    terms: TermLists = field(default_factory=TermLists)
    precedents: Precedents | None = None

    def __bool__(self) -> bool:
        return bool(self.thresholds or self.terms or self.precedents)

    def state(self) -> State:
        return {
            "thresholds": [[reason, each.state()] for reason, each in self.thresholds.items()],
            "review_terms": list(self.terms.review.terms),
            "harmless_terms": list(self.terms.harmless.terms),
            "precedents": self.precedents.state() if self.precedents else None,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(
            {reason: Thresholds.restore(each) for reason, each in state["thresholds"]},
            TermLists(state["review_terms"], state["harmless_terms"]),
            state["precedents"] and Precedents.restore(state["precedents"]),
        )


class Decisions(NamedTuple):
    """A value for each text. Scores and flags agree with the outcomes."""

    outcome: NDArray[np.object_]  # "allow", "review" or "hide"
    cause: NDArray[np.object_]  # "score", "verdict", "review_term", "harmless_term" or "quote"
    detail: NDArray[np.object_]  # the reason, the id of the judged post, or the term; or None
    score: Floats
    flagged: Bools  # not for a quote, which may be real: its author is not to blame
    reasons: Mapping[str, ReasonScores]
    assessment: Assessment  # the model's own, whatever the rules say


class _Draft(NamedTuple):
    levels: NDArray[np.intp]
    causes: NDArray[np.object_]
    details: NDArray[np.object_]
    scores: Floats  # (text, category): overall, and then for each reason
    flags: Bools  # (text, reason)

    def set(self, row: int, level: int, cause: Cause, detail: str | None) -> None:
        self.levels[row], self.causes[row], self.details[row] = level, cause, detail


_Judge = Callable[[list[str], list[int]], _Draft]  # of words from these rows, whose markup is gone


class Decider:
    """A policy, applied to one model's categories."""

    def __init__(self, policy: Policy, categories: Categories) -> None:
        self.policy, self._categories = policy, categories
        self._lines: tuple[list[Any], dict[str | None, Lines]] = [], {}

    def under(self, policy: Policy) -> "Decider":
        """A precision target is slow to work out, so its line is kept while the thresholds are."""
        decider = Decider(policy, self._categories)
        if policy.thresholds == self.policy.thresholds:
            decider._lines = self._lines
        return decider

    def thresholds(self) -> dict[str | None, Thresholds]:
        """Those of each category that decides: every reason, or else None."""
        own = self.policy.thresholds
        names = list(self._categories.deciding)
        others = [name for name in names if name is None or name not in own]
        shared = own.get(None, Thresholds()).shared_by(len(others) or 1)
        return {name: shared if name in others else own[name] for name in names}

    def lines(self) -> dict[str | None, Lines]:
        """The scores that the thresholds come to. They move as the model learns."""
        engines = self._categories.deciding
        now, (then, lines) = [each.decision for each in engines.values()], self._lines
        if list(map(id, now)) != list(map(id, then)):
            lines = {name: each.lines(engines[name]) for name, each in self.thresholds().items()}
            self._lines = now, lines
        return lines

    def without_records(self) -> Policy:
        """The policy less its precedents, with each threshold as the score that it comes to."""
        lines = self.lines() if self.policy.thresholds else {}
        return Policy({name: it.fixed() for name, it in lines.items()}, self.policy.terms)

    def unmet_targets(self) -> Iterator[Notice]:
        """Why nothing is flagged or hidden under a precision target, where that is so."""
        for name, own in self.thresholds().items():
            for aim, done in ((own.review, "flagged"), (own.hide, "hidden")):
                if isinstance(aim, PrecisionTarget):
                    for notice in unmet(aim, self._categories.engines[name], done):
                        reason = f"For the reason {name!r}: " if name else ""
                        yield replace(notice, message=reason + notice.message)

    def flag(self, found: Assessment) -> Assessment:
        """With flags that follow the review thresholds."""
        if not self.policy.thresholds:
            return found
        flags = {name: scores > lines.review for name, scores, lines in self._scores(found)}
        reasons = {
            name: ReasonScores(it.score, flags.get(name, it.flagged))
            for name, it in found.reasons.items()
        }
        flagged = np.logical_or.reduce(list(flags.values()))
        return replace(found, flagged=flagged, reasons=reasons)

    def decide(
        self,
        texts: Texts,
        found: Assessment,
        markup: Markup,
        assess_words: Callable[[list[str], list[int]], Assessment],
        unwritten: Unwritten,
    ) -> Decisions:
        """`found` is the model's assessment. `assess_words` gives that of parts of some rows."""

        def by_score(words: list[str], rows: list[int]) -> _Draft:
            return self._by_score(assess_words(words, rows))

        def with_terms(words: list[str], rows: list[int]) -> _Draft:
            draft, own = by_score(words, rows), Texts.of(words)
            self._apply_terms(draft, own, tokenize(own), by_score)
            return draft

        draft, policy = self._by_score(found), self.policy
        if policy.terms or policy.precedents:
            seen = visible(texts, markup)
            tokens = tokenize(seen.own)
            self._apply_terms(draft, seen.own, tokens, by_score)
            if policy.precedents and markup != "auto":  # precedents outlast any one model
                seen = visible(texts, "auto")
                tokens = tokenize(seen.own)
            self._apply_precedents(draft, seen, tokens)
        flagged = draft.levels > _ALLOW
        quoting = ~flagged & (draft.causes != "verdict") & ~np.isnan(found.quote_score)
        if rows := np.flatnonzero(quoting).tolist():
            seen = visible(Texts.of(map(texts.string, rows)), markup)
            quotes = dict(
                zip(np.take(rows, seen.quoting).tolist(), seen.quotes.strings(), strict=True)
            )
            abusive = _not_allowed(quotes, with_terms)
            invented = {row: unwritten(row, quotes[row]) for row in abusive}
            for row in _not_allowed(invented, with_terms):
                draft.set(row, _REVIEW, "quote", None)
        score, *scores = draft.scores.T.copy()
        reasons = dict(zip(found.reasons, map(ReasonScores, scores, draft.flags.T), strict=True))
        outcome = OUTCOMES[draft.levels]
        return Decisions(outcome, draft.causes, draft.details, score, flagged, reasons, found)

    def _scores(self, found: Assessment) -> list[tuple[str | None, Floats, Lines]]:
        return [
            (name, found.score if name is None else found.reasons[name].score, lines)
            for name, lines in self.lines().items()
        ]

    def _by_score(self, found: Assessment) -> _Draft:
        size, reasons = len(found.score), found.reasons.values()
        draft = _Draft(
            found.flagged.astype(np.intp),
            np.full(size, "score", object),
            np.full(size, None, object),
            np.column_stack([found.score, *(each.score for each in reasons)]),
            np.column_stack([found.flagged, *(each.flagged for each in reasons)])[:, 1:],
        )
        worst = np.zeros(size)
        for name, scores, lines in self._scores(found) if found.flagged.any() else ():
            levels = np.add(scores > lines.review, scores > (lines.hide or 1), dtype=np.intp)
            worse = (levels > 0) & (levels + scores > worst)
            draft.levels[worse], draft.details[worse] = levels[worse], name
            worst[worse] = (levels + scores)[worse]
        # The overall score took the guidelines into account. Name the one that a post breaks most.
        unnamed, worst = (draft.levels > 0) & ~draft.details.astype(bool), np.zeros(size)
        for name in self._categories.guidelines if found.reasons else ():
            scores, flagged = found.reasons[name]
            worse = unnamed & flagged & (scores > worst)
            draft.details[worse], worst[worse] = name, scores[worse]
        return draft

    def _apply_terms(self, draft: _Draft, own: Texts, tokens: Tokens, judge: _Judge) -> None:
        review, harmless = self.policy.terms.review, self.policy.terms.harmless
        rows = [row for row in harmless.rows(tokens).tolist() if draft.levels[row]]
        if excused := {row: it for row in rows if (it := harmless.taken_from(own.string(row)))}:
            rest = judge([words for _, words in excused.values()], list(excused))
            for at, (row, (term, _)) in enumerate(excused.items()):
                if rest.levels[at] < draft.levels[row]:
                    draft.set(row, rest.levels[at], "harmless_term", term)
                    draft.scores[row], draft.flags[row] = rest.scores[at], rest.flags[at]
        for row in review.rows(tokens).tolist():
            if draft.levels[row] == _ALLOW:
                draft.set(row, _REVIEW, "review_term", review.first_in(own.string(row)))
                line = min(lines.review for lines in self.lines().values())
                draft.scores[row, 0] = max(draft.scores[row, 0], np.nextafter(line, 1))

    def _apply_precedents(self, draft: _Draft, seen: Visible, tokens: Tokens) -> None:
        if not self.policy.precedents:
            return
        hiding = any(lines.hide for lines in self.lines().values())
        for row, precedent, stands_alone in self.policy.precedents.matches(seen, tokens):
            if not precedent.upheld:
                draft.set(row, _ALLOW, "verdict", precedent.post)
                draft.scores[row], draft.flags[row] = 0, False
            elif stands_alone or draft.levels[row] > _ALLOW:
                draft.set(row, _HIDE if hiding else _REVIEW, "verdict", precedent.post)
                draft.scores[row, 0] = 1


def _not_allowed(words: dict[int, str], judge: _Judge) -> list[int]:
    rows = [row for row, some in words.items() if some]
    return list(compress(rows, judge([words[row] for row in rows], rows).levels)) if rows else []
