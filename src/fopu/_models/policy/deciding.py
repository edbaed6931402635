"""From scores and rules to one of three outcomes, each with its cause."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from itertools import compress
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State, sigmoid
from fopu._core.aims import PrecisionTarget
from fopu._core.findings.notices import unmet
from fopu._core.findings.summary import Notice
from fopu._models.assessment import Assessment, ReasonScores
from fopu._models.categories import BATCH_ROWS, Categories, batches
from fopu._models.policy.precedents import Precedents
from fopu._models.policy.terms import TermLists
from fopu._models.policy.thresholds import Lines, Thresholds
from fopu._text import Texts, tokenize
from fopu._text.folding import LATEST
from fopu._text.markup import Visible, visible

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
            "thresholds": [[reason, asdict(each)] for reason, each in self.thresholds.items()],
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


class Decider:
    """A policy, applied to one model's categories."""

    def __init__(self, policy: Policy, categories: Categories) -> None:
        self.policy, self.categories = policy, categories
        self._lines: tuple[list[Any], dict[str | None, Lines]] = [], {}

    def under(self, policy: Policy) -> "Decider":
        """A precision target is slow to work out, so its line is kept while the thresholds are."""
        decider = Decider(policy, self.categories)
        if policy.thresholds == self.policy.thresholds:
            decider._lines = self._lines
        return decider

    def thresholds(self) -> dict[str | None, Thresholds]:
        """Those of each category that decides: every reason, or else None."""
        own = self.policy.thresholds
        names = list(self.categories.deciding)
        others = [name for name in names if name is None or name not in own]
        shared = own.get(None, Thresholds()).shared_by(len(others) or 1)
        return {name: shared if name in others else own[name] for name in names}

    def lines(self) -> dict[str | None, Lines]:
        """The scores that the thresholds come to. They move as the model learns."""
        engines = self.categories.deciding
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
                    for notice in unmet(aim, self.categories.engines[name], done):
                        reason = f"For the reason {name!r}: " if name else ""
                        yield replace(notice, message=reason + notice.message)

    def assess(self, seen: Visible, given: Floats | None) -> Assessment:
        """`given` is a column of base scores, which has none for the quotes."""
        found = self.assess_words(seen.own, given)
        if len(seen.quoting) and given is None:
            found.quote_score[seen.quoting] = sigmoid(self._log_odds(seen.quotes, None)[0][None])
        return found

    def assess_words(self, texts: Texts, given: Floats | None) -> Assessment:
        """Of texts whose markup and quotes are gone."""
        categories, (odds, groups) = self.categories, self._log_odds(texts, given)
        scores = {name: sigmoid(odds[name]) if name else self._score(odds) for name in odds}
        flags = {name: odds[name] > it.threshold for name, it in categories.engines.items()}
        if self.policy.thresholds:
            flags |= {name: scores[name] > lines.review for name, lines in self.lines().items()}
        return Assessment(
            scores[None],
            reduce(np.logical_or, [flags[name] for name in categories.deciding]),
            groups,
            categories.overall.layout.visible_groups,
            np.full(len(texts), np.nan),
            {name: ReasonScores(scores[name], flags[name]) for name in categories.reasons},
        )

    def score(self, texts: Texts, given: Floats | None) -> Floats:
        """As `assess_words` gives it, in less time."""
        return self._score(self._log_odds(texts, given)[0])

    def decide(self, texts: Texts, base_scores: Any, unwritten: Unwritten) -> Decisions:
        reader = self.categories.reader
        seen, given = reader.visible(texts), reader.base_scores(base_scores, len(texts))
        found = self.assess(seen, given)
        if reader.edition != LATEST:  # rules outlast any one model, and so do not read as it does
            seen = visible(texts, reader.markup)
        draft = self._with_terms(found, seen.own, given)
        if self.policy.precedents:
            whole = seen if reader.markup == "auto" else visible(texts, "auto")
            self._apply_precedents(draft, whole)
        flagged = draft.levels > _ALLOW
        if len(seen.quoting) and given is None:
            self._apply_quotes(draft, seen, unwritten)
        score, *scores = draft.scores.T.copy()
        reasons = dict(zip(found.reasons, map(ReasonScores, scores, draft.flags.T), strict=True))
        outcome = OUTCOMES[draft.levels]
        return Decisions(outcome, draft.causes, draft.details, score, flagged, reasons, found)

    def _score(self, odds: dict[str | None, Floats]) -> Floats:
        score = sigmoid(odds[None])
        for name in self.categories.alone:  # a client that reads only the score must see its flags
            flagged = odds[name] > self.categories.reasons[name].threshold
            score = np.maximum(score, sigmoid(odds[name]) * flagged)
        return score

    def _log_odds(
        self, texts: Texts, given: Floats | None
    ) -> tuple[dict[str | None, Floats], Bools]:
        """Those of each category, and the groups that each text mentions."""
        if len(texts) <= BATCH_ROWS:
            posts = self.categories.reader.read_visible(texts, given)
            return self.categories.log_odds(posts), posts.groups.members
        parts = [
            self._log_odds(texts[part], None if given is None else given[part])
            for part in batches(len(texts))
        ]
        odds = {name: np.concatenate([each[name] for each, _ in parts]) for name in parts[0][0]}
        return odds, np.concatenate([groups for _, groups in parts])

    def _by_score(self, found: Assessment) -> _Draft:
        size, reasons = len(found.score), found.reasons.values()
        draft = _Draft(
            found.flagged.astype(np.intp),
            np.full(size, "score", object),
            np.full(size, None, object),
            np.column_stack([found.score, *(each.score for each in reasons)]),
            np.column_stack([found.flagged, *(each.flagged for each in reasons)])[:, 1:],
        )
        if not found.flagged.any():
            return draft
        worst = np.zeros(size)
        for name, lines in self.lines().items():
            scores = found.score if name is None else found.reasons[name].score
            levels = np.add(scores > lines.review, scores > (lines.hide or 1), dtype=np.intp)
            worse = (levels > 0) & (levels + scores > worst)
            draft.levels[worse], draft.details[worse] = levels[worse], name
            worst[worse] = (levels + scores)[worse]
        # The overall score took the guidelines into account. Name the one that a post breaks most.
        unnamed, worst = (draft.levels > 0) & ~draft.details.astype(bool), np.zeros(size)
        for name in self.categories.guidelines:
            scores, flagged = found.reasons[name]
            worse = unnamed & flagged & (scores > worst)
            draft.details[worse], worst[worse] = name, scores[worse]
        return draft

    def _with_terms(self, found: Assessment, own: Texts, given: Floats | None) -> _Draft:
        draft, terms = self._by_score(found), self.policy.terms
        if not terms:
            return draft
        review, harmless, tokens = terms.review, terms.harmless, tokenize(own)
        rows = [row for row in harmless.rows(tokens).tolist() if draft.levels[row]]
        if excused := {row: it for row in rows if (it := harmless.taken_from(own.string(row)))}:
            left = Texts.of(words for _, words in excused.values())
            scores = None if given is None else given[list(excused)]
            rest = self._by_score(self.assess_words(left, scores))
            for at, (row, (term, _)) in enumerate(excused.items()):
                if rest.levels[at] < draft.levels[row]:
                    draft.set(row, rest.levels[at], "harmless_term", term)
                    draft.scores[row], draft.flags[row] = rest.scores[at], rest.flags[at]
        for row in review.rows(tokens).tolist():
            if draft.levels[row] == _ALLOW:
                draft.set(row, _REVIEW, "review_term", review.first_in(own.string(row)))
                line = min(lines.review for lines in self.lines().values())
                draft.scores[row, 0] = max(draft.scores[row, 0], np.nextafter(line, 1))
        return draft

    def _apply_precedents(self, draft: _Draft, seen: Visible) -> None:
        assert self.policy.precedents
        hiding = any(lines.hide for lines in self.lines().values())
        for row, precedent, stands_alone in self.policy.precedents.matches(seen):
            if not precedent.upheld:
                draft.set(row, _ALLOW, "verdict", precedent.post)
                draft.scores[row], draft.flags[row] = 0, False
            elif stands_alone or draft.levels[row] > _ALLOW:
                draft.set(row, _HIDE if hiding else _REVIEW, "verdict", precedent.post)
                draft.scores[row, 0] = 1

    def _apply_quotes(self, draft: _Draft, seen: Visible, unwritten: Unwritten) -> None:
        """An abusive quote goes to review, if the part of it that nobody wrote is abusive too."""
        is_open = (draft.levels == _ALLOW) & (draft.causes != "verdict")
        quotes = zip(seen.quoting.tolist(), seen.quotes.strings(), strict=True)
        abusive = self._abusive({row: quote for row, quote in quotes if is_open[row]})
        invented = {
            row: words
            for row, quote in abusive.items()
            if (words := unwritten(row, quote))
            and not self.categories.overall.window.holds(Texts.of(quote).keys())[0]
        }
        for row in self._abusive(invented):
            draft.set(row, _REVIEW, "quote", None)

    def _abusive(self, words: dict[int, str]) -> dict[int, str]:
        if not len(texts := Texts.of(words.values())):
            return {}
        levels = self._with_terms(self.assess_words(texts, None), texts, None).levels
        return dict(compress(words.items(), levels))
