"""One record for each post: all that is known of it but its text and its groups.

Files, Python and the service fill the same records, and late news amends them.
"""

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, Keys
from fopu._base.errors import FopuError
from fopu._base.frames import cells_of
from fopu._core.evidence.table import HIDDEN
from fopu._core.objective import LabelWeights, from_reports, with_reviews

NO_ID = 0
PICKED = 0.0  # in place of a chance: the model picked the post, so it stands for no others
CERTAIN = 40.0  # a log-ratio that no score outweighs
# A review drawn less often than this would weigh enough to throw a step.
_LEAST_CHANCE = 0.05
_LOW_SCORED, _FEWEST_REPORTS_TO_COMPARE = 0.2, 15  # the lowest fifth of readers' reports


@dataclass(frozen=True, slots=True)
class Records:
    ids: Keys  # a hash of each post's id, or NO_ID
    reported: Floats  # 1 or 0; in between where its reporters are not fully trusted
    hidden: Bools  # it was taken down before people could report it
    verdicts: Floats  # 1 upheld, 0 dismissed, NaN none
    chances: Floats  # of being drawn for review; NaN where it was not drawn at random

    @classmethod
    def of(
        cls,
        posts: int,
        reported: Any,
        *,
        hidden: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
        ids: Any = None,
    ) -> Self:
        """From users' columns, checked. A count or -1 may stand for a report or for none."""
        counts = np.nan_to_num(_column("reported", reported, posts), posinf=np.inf, neginf=-np.inf)
        hidden = np.nan_to_num(_column("hidden", hidden, posts))
        verdicts = _column("verdicts", verdicts, posts)
        chances = _column("review_chances", review_chances, posts)
        if not ((counts >= -1) & (counts == counts.round())).all():
            raise FopuError("`reported` holds true and false, 1 and 0, 1 and -1, or counts.")
        if ((hidden != 0) & (hidden != 1)).any():
            raise FopuError("`hidden` holds true and false, or 1 and 0.")
        if not (np.isnan(verdicts) | (verdicts == 0) | (np.abs(verdicts) == 1)).all():
            raise FopuError("A verdict is 1 (upheld), 0 (dismissed) or missing.")
        if ((chances < 0) | (chances > 1)).any():
            raise FopuError("A review's chance lies between 0 and 1.")
        return cls(
            _hashed_ids(ids, posts),
            (counts > 0).astype(np.float64),
            hidden > 0,
            np.where(verdicts < 0, np.nan, verdicts),
            np.where(chances > 0, chances, np.nan),
        )

    def __getitem__(self, at: slice | Bools | NDArray[np.intp]) -> Self:
        return type(self)(
            self.ids[at], self.reported[at], self.hidden[at], self.verdicts[at], self.chances[at]
        )

    def __len__(self) -> int:
        return len(self.reported)

    @property
    def judged(self) -> Bools:
        return ~np.isnan(self.verdicts)

    @property
    def drawn(self) -> Bools:
        return self.chances > 0

    @property
    def taught(self) -> Bools:
        """Judged because the model picked it. That shows what a score means, and nothing more."""
        return np.asarray(self.judged & (self.chances == PICKED))

    @property
    def unseen(self) -> Bools:
        """Hidden, and not reported before that: neither clean nor a report."""
        return np.asarray(self.hidden & (self.reported == 0))

    @property
    def suspect(self) -> Bools:
        """Reported or upheld: what the learner takes as a sign of abuse."""
        return np.asarray((self.reported > 0) | (self.verdicts == 1))

    @property
    def removed(self) -> Bools:
        """Upheld by a moderator who chose to look, though it was neither reported nor hidden."""
        chosen = (self.verdicts == 1) & np.isnan(self.chances)
        return np.asarray(chosen & (self.reported == 0) & ~self.hidden)

    @property
    def fate(self) -> NDArray[np.intp]:
        """Whether each post was unreported, reported or hidden, whatever the verdict on it."""
        return np.where(self.unseen, HIDDEN, self.reported > 0).astype(np.intp)

    def amended(self, news: "Records") -> Self:
        """A report or a hiding is never taken back; a newer verdict replaces an older."""
        return replace(
            self,
            reported=np.maximum(self.reported, news.reported),
            hidden=self.hidden | news.hidden,
            verdicts=np.where(news.judged, news.verdicts, self.verdicts),
            chances=np.where(np.isnan(news.chances), self.chances, news.chances),
        )

    def reports_by_default(self) -> Self:
        """Late news that tells of no verdict and no hiding is a report."""
        return replace(self, reported=np.where(self.judged | self.hidden, 0.0, 1.0))

    def blanked(self, posts: Bools) -> Self:
        """With these posts' records saying nothing at all, as those of hidden posts do."""
        verdicts = np.where(posts, np.nan, self.verdicts)
        return replace(
            self, reported=self.reported * ~posts, hidden=self.hidden | posts, verdicts=verdicts
        )

    def differ_from(self, other: "Records") -> Bools:
        """Whether each says anything else of its post. A chance matters only with a verdict."""

        def said(records: Records) -> Floats:
            chances = records.chances * records.judged
            return np.array([records.reported, records.unseen, records.verdicts + 1, chances])

        now, before = np.nan_to_num([said(self), said(other)]).astype(np.float32)
        return np.asarray((now != before).any(axis=0))

    def reports(self, scores: Floats) -> Floats:
        """How far each post counts as reported, among posts with these held-out `scores`.

        A report that a moderator chose to look at, and dismissed, counts as none. A removal is a
        moderator's own report, so a log of removals serves where nobody else reports.
        """
        reports, removed = self._standing_reports(), self.removed
        credit = removal_credit(scores, np.sign(reports), removed.astype(np.float64))
        return np.asarray(reports + credit * removed)

    def _standing_reports(self) -> Floats:
        return np.where((self.verdicts == 0) & ~self.drawn, 0.0, self.reported)

    def sampled_labels(self) -> tuple[Floats, Floats]:
        """The verdicts that tell us about posts that were not reviewed, and their chances.

        Those are the verdicts on a random draw, and on hidden posts, which readers did not select.
        """
        fair = (self.unseen & ~self.taught) | self.drawn
        return np.where(fair, self.verdicts, np.nan), np.where(self.drawn, self.chances, 1.0)

    def log_ratios(self, rate: Floats, false_rate: Floats) -> Floats:
        """How much likelier each record is for a positive post than for a clean one."""
        if_positive, if_clean = (
            self.reported * chance + (1 - self.reported) * (1 - chance)
            for chance in (rate, false_rate)
        )
        with np.errstate(divide="ignore"):
            ratios = np.clip(np.log(if_positive) - np.log(if_clean), -CERTAIN, CERTAIN)
        return np.where(self.judged, CERTAIN * (2 * self.verdicts - 1), ratios * ~self.unseen)

    def label_weights(self, rate: Floats, false_rate: Floats, expected: Floats) -> LabelWeights:
        """For the paper's risks. A hidden post is as positive as its score makes `expected`."""
        reported, unseen = self._standing_reports() + self.removed, self.unseen
        positive = np.where(unseen, expected, from_reports(reported, rate, false_rate).positive)
        labels, chances = self.sampled_labels()
        weights = LabelWeights(positive, 1 - positive)
        return with_reviews(weights, labels, np.maximum(chances, _LEAST_CHANCE))


def removal_credit(scores: Floats, reports: Floats, removals: Floats) -> float:
    """How far removals count as reports, from the number of each at every score.

    Removals from a queue that the scores drew up would only echo the scores. They give themselves
    away by missing the low-scored posts that readers report, and count for less as they do.
    """
    if not removals.any() or reports.sum() < _FEWEST_REPORTS_TO_COMPARE:
        return 1.0
    some = reports > 0
    edge = np.quantile(scores[some], _LOW_SCORED, weights=reports[some], method="inverted_cdf")
    return min(2 * float(removals[scores <= edge].sum() / removals.sum()) / _LOW_SCORED, 1.0)


def _column(name: str, values: Any, posts: int) -> Floats:
    """NaN stands for a missing value."""
    try:
        if hasattr(values, "isna"):  # pandas' own missing value does not convert
            values = values.astype("float64")
        column = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise FopuError(f"`{name}` must hold numbers or booleans: {error}.") from error
    if column.ndim and column.shape != (posts,):
        raise FopuError(f"There are {posts} rows, but `{name}` has the shape {column.shape}.")
    return np.full(posts, column)


def _hashed_ids(ids: Any, posts: int) -> Keys:
    if ids is None:
        return np.full(posts, NO_ID, np.uint64)
    listed = [ids] if isinstance(ids, str | int | np.integer) else list(cells_of(ids))
    if len(listed) != posts:
        raise FopuError(f"There are {posts} rows but {len(listed)} ids.")
    return np.frombuffer(b"".join(map(_hashed_id, listed)), "<u8")


def _hashed_id(name: Any) -> bytes:
    """17, 17.0 and "17" are one id."""
    if isinstance(name, float | np.floating):
        if abs(float(name)) >= 2**53:
            raise FopuError(f"The id {name} has lost digits as a float. Give integers or strings.")
        name = None if np.isnan(name) else int(name) if name.is_integer() else name
    if name is None or not (spelled := str(name).strip()):
        return NO_ID.to_bytes(8)
    return blake2b(spelled.encode(errors="replace"), digest_size=8).digest()
