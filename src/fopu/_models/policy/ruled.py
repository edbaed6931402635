"""The part of a `Moderator` that changes without retraining."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from fopu._base.errors import FopuError
from fopu._core.aims import Threshold
from fopu._models.categories import Categories
from fopu._models.policy.deciding import Decider, Decisions
from fopu._models.policy.precedents import Precedent, Precedents
from fopu._models.policy.terms import TermLists
from fopu._models.policy.thresholds import Aim, Lines, Thresholds
from fopu._text import Texts
from fopu._text.reader import Reader
from fopu._text.written import Written


class Ruled:
    _decider: Decider

    @classmethod
    def _of(cls, decider: Decider) -> Self:
        model = cls.__new__(cls)
        model._decider = decider
        return model

    @property
    def _categories(self) -> Categories:
        return self._decider.categories

    @property
    def _reader(self) -> Reader:
        return self._categories.reader

    def decide(self, texts: Any, *, base_scores: Any = None, earlier: Any = ()) -> Decisions:
        """Each text's `outcome` ("allow", "review" or "hide"), with its `cause` and `detail`.

        Unlike `flag`, this follows the lists of terms, and the verdicts in a service's download.
        An abusive quote goes to review unless someone wrote it before: in a text further up, in
        one of the `earlier` texts, such as the thread so far, or as a post that was learned.
        """
        texts, earlier, written = Texts.of(texts), Texts.of(earlier), Written(self._reader.markup)
        written.add(earlier, range(-len(earlier), 0))
        written.add(texts, range(len(texts)))
        return self._decider.decide(
            texts, base_scores, lambda row, quote: written.unwritten(quote, row)
        )

    def set_thresholds(
        self, review: Aim | None = None, hide: Threshold | None = None, *, reason: str | None = None
    ) -> Self:
        """Say which posts go to review, and so are flagged, and which are hidden.

        Each is a score, a `PrecisionTarget` or a `FlagBudget`; `review` may also be a
        `ReviewBudget`. None is the trained threshold for `review`, and hides nothing for `hide`.
        With no `reason`, they are for every reason that has none of its own.
        """
        if not all(isinstance(aim, float | None) for aim in (review, hide)):
            self._categories.require_records("work out a threshold that is not a score")
        if reason is not None:
            reason = self._categories.category_of(reason)
            if not self._categories.by_reason:
                raise FopuError("Only a model that was trained by reason has thresholds for each.")
        new = {**self._decider.policy.thresholds, reason: Thresholds(review, hide)}
        return self._amend(thresholds=new)

    @property
    def thresholds(self) -> dict[str | None, Lines]:
        """The `review` and `hide` scores in force, for each reason or else under None."""
        return dict(self._decider.lines())

    @property
    def threshold(self) -> float:
        """The score above which a post is flagged. It can be set, as in `set_thresholds`."""
        if self._categories.deciding.keys() != {None}:
            raise AttributeError("Each reason has a threshold of its own. See `thresholds`.")
        return self.thresholds[None].review

    @threshold.setter
    def threshold(self, review: Aim) -> None:
        self.set_thresholds(review, self._decider.policy.thresholds.get(None, Thresholds()).hide)

    def set_terms(
        self, *, review: Iterable[str] | None = None, harmless: Iterable[str] | None = None
    ) -> Self:
        """Replace the terms that always go to review, or those that are read as if not there."""
        given = {"review": review, "harmless": harmless}
        lists = self.terms | {name: terms for name, terms in given.items() if terms is not None}
        return self._amend(terms=TermLists(**lists))

    @property
    def terms(self) -> dict[str, tuple[str, ...]]:
        """The two lists, under "review" and "harmless"."""
        lists = self._decider.policy.terms
        return {"review": lists.review.terms, "harmless": lists.harmless.terms}

    @property
    def precedents(self) -> dict[str, bool]:
        """The ids of the judged posts that decide their copies, and whether each was upheld."""
        return {each.post: each.upheld for each in self._decider.policy.precedents or ()}

    def forget_precedents(self, ids: Iterable[str | int]) -> Self:
        """Let these posts' verdicts no longer decide their copies."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise FopuError("Give the ids as a list.")
        kept = self._decider.policy.precedents or Precedents()
        return self._amend(precedents=kept.amended(Precedent(str(it), False, b"") for it in ids))

    def _amend(self, **changes: Any) -> Self:
        self._decider = self._decider.under(replace(self._decider.policy, **changes))
        return self
