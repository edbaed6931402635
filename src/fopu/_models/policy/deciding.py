"""From scores and rules to one of three outcomes, each with its cause."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, State
from fopu._models.assessment import Assessment, ReasonScores
from fopu._models.categories import Categories
from fopu._models.policy.precedents import Match, Precedents
from fopu._models.policy.terms import TermLists
from fopu._models.policy.thresholds import Lines, Thresholds
from fopu._text import Texts, Tokens, tokenize
from fopu._text.markup import Markup, visible

Outcome = Literal["allow", "review", "hide"]
Cause = Literal["score", "verdict", "review_term", "harmless_term"]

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
    """A value for each text. The `assessment` is the model's own, whatever the rules say."""

    outcome: NDArray[np.object_]  # "allow", "review" or "hide"
    cause: NDArray[np.object_]  # "score", "verdict", "review_term" or "harmless_term"
    detail: NDArray[np.object_]  # the reason, the id of the judged post, or the term; or None
    assessment: Assessment


class _Draft(NamedTuple):
    levels: NDArray[np.intp]
    causes: NDArray[np.object_]
    details: NDArray[np.object_]

    def set(self, row: int, level: int, cause: Cause, detail: str) -> None:
        self.levels[row], self.causes[row], self.details[row] = level, cause, detail


_Judge = Callable[[list[str], list[int]], _Draft]  # by scores alone, of words whose markup is gone


class Decider:
    """A policy, applied to one model's categories."""

    def __init__(self, policy: Policy, categories: Categories) -> None:
        self.policy, self._categories = policy, categories
        self._lines: tuple[list[Any], dict[str | None, Lines]] = [], {}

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
        now, (then, lines) = [each.monitor.decision for each in engines.values()], self._lines
        if list(map(id, now)) != list(map(id, then)):
            lines = {name: each.lines(engines[name]) for name, each in self.thresholds().items()}
            self._lines = now, lines
        return lines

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
        return found._replace(flagged=flagged).beside(found.quote_score, reasons)

    def decide(
        self,
        texts: Texts,
        found: Assessment,
        markup: Markup,
        assess_words: Callable[[list[str], list[int]], Assessment],
    ) -> Decisions:
        """`found` is the model's assessment. `assess_words` gives that of parts of some rows."""

        def judge(words: list[str], rows: list[int]) -> _Draft:
            return self._by_score(assess_words(words, rows))

        draft, policy = self._by_score(found), self.policy
        if policy.terms or policy.precedents:
            seen = visible(texts, markup)
            tokens = tokenize(seen.own)
            self._apply_terms(draft, seen.own, tokens, judge)
            if policy.precedents:
                if markup != "auto":  # precedents outlast any one model
                    seen = visible(texts, "auto")
                    tokens = tokenize(seen.own)
                self._apply_precedents(draft, list(policy.precedents.matches(seen, tokens)), judge)
        return Decisions(OUTCOMES[draft.levels], draft.causes, draft.details, found)

    def _scores(self, found: Assessment) -> list[tuple[str | None, Floats, Lines]]:
        return [
            (name, found.score if name is None else found.reasons[name].score, lines)
            for name, lines in self.lines().items()
        ]

    def _by_score(self, found: Assessment) -> _Draft:
        size = len(found.score)
        draft = _Draft(found.flagged.astype(np.intp), np.full(size, "score", object), _none(size))
        worst = np.zeros(size)
        for name, scores, lines in self._scores(found) if found.flagged.any() else ():
            levels = np.add(scores > lines.review, scores > (lines.hide or 1), dtype=np.intp)
            worse = (levels > 0) & (levels + scores > worst)
            draft.levels[worse], draft.details[worse] = levels[worse], name
            worst[worse] = (levels + scores)[worse]
        return draft

    def _apply_terms(self, draft: _Draft, own: Texts, tokens: Tokens, judge: _Judge) -> None:
        review, harmless = self.policy.terms.review, self.policy.terms.harmless
        if rows := [row for row in harmless.rows(tokens).tolist() if draft.levels[row]]:
            rest = judge([harmless.taken_from(own.string(row)) for row in rows], rows)
            for row, level in zip(rows, rest.levels.tolist(), strict=True):
                if level < draft.levels[row]:
                    draft.set(row, level, "harmless_term", harmless.first_in(own.string(row)))
        for row in review.rows(tokens).tolist():
            if draft.levels[row] == _ALLOW:
                draft.set(row, _REVIEW, "review_term", review.first_in(own.string(row)))

    def _apply_precedents(self, draft: _Draft, matches: list[Match], judge: _Judge) -> None:
        # Words added to a dismissed post are judged by themselves. Otherwise anyone could get an
        # insult past the model by appending it to such a post.
        grown = [each for each in matches if each.added and not each.precedent.upheld]
        worse = set()
        if grown:
            words = [each.added for each in grown]
            rows = [each.row for each in grown]
            added, texts = judge(words, rows), Texts.of(words)
            self._apply_terms(
                added, texts, tokenize(texts), lambda rest, at: judge(rest, [rows[it] for it in at])
            )
            worse = {grown[at].row for at in np.flatnonzero(added.levels)}
        hiding = any(lines.hide for lines in self.lines().values())
        for row, precedent, whole, _ in matches:
            if precedent.upheld:
                # What was taken out may have been the abuse, so a person looks before it is hidden.
                sure = whole or draft.levels[row] > _ALLOW
                draft.set(row, _HIDE if hiding and sure else _REVIEW, "verdict", precedent.post)
            elif row not in worse:
                draft.set(row, _ALLOW, "verdict", precedent.post)


def _none(size: int) -> NDArray[np.object_]:
    return np.full(size, None, object)
