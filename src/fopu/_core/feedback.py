"""What the community and its moderators have said about some rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._core.objective import LabelWeights, Reports, from_reports, with_reviews
from fopu._core.tally.histogram import REVIEWED_CLEAN, REVIEWED_POSITIVE

NO_VERDICT = -1
# A review drawn less often than this would weigh enough to throw a step.
_LEAST_CHANCE = 0.05


@dataclass(frozen=True, slots=True)
class Feedback:
    reported: Floats
    verdicts: Floats  # 1 upheld, 0 dismissed, or NO_VERDICT
    chances: Floats  # of being drawn for review; 0 where the row was not drawn at random

    @classmethod
    def of(cls, rows: int, reported: Any, verdicts: Any = None, chances: Any = None) -> Self:
        """From users' columns, checked. A count or -1 may stand for a report or for none."""
        counts = _column("reported", reported, rows, missing=0)
        verdicts = _column("verdicts", verdicts, rows, missing=NO_VERDICT)
        chances = _column("review_chances", chances, rows, missing=0)
        if not ((counts >= -1) & (counts == counts.round())).all():
            raise FopuError("`reported` holds true and false, 1 and 0, 1 and -1, or counts.")
        if not ((verdicts == 0) | (np.abs(verdicts) == 1)).all():
            raise FopuError("A verdict is 1 (upheld), 0 (dismissed) or missing.")
        if not ((chances >= 0) & (chances <= 1)).all():
            raise FopuError("A review's chance lies between 0 and 1.")
        return cls((counts > 0).astype(np.float64), verdicts, chances)

    def __getitem__(self, rows: slice | Bools | NDArray[np.intp]) -> Self:
        return type(self)(self.reported[rows], self.verdicts[rows], self.chances[rows])

    def __len__(self) -> int:
        return len(self.reported)

    @property
    def judged(self) -> Bools:
        return self.verdicts > NO_VERDICT

    def updated(self, news: "Feedback") -> "Feedback":
        """A report is never taken back; a newer verdict replaces an older."""
        verdicts = np.where(news.judged, news.verdicts, self.verdicts)
        return Feedback(np.maximum(self.reported, news.reported), verdicts, self.chances)

    def outcomes(self) -> NDArray[np.uint8]:
        """Each row's place in the tally.

        Only a random draw says what a row's like are. Moderators choose their own cases, so all
        that the tally takes from their verdicts is that a dismissed report was none.
        """
        if not self.judged.any():
            return self.reported.astype(np.uint8)
        review = np.where(self.verdicts == 1, REVIEWED_POSITIVE, REVIEWED_CLEAN)
        return (self._standing_reports() + self._drawn() * review).astype(np.uint8)

    def weigh(self, rate: Floats, false_rate: Floats) -> tuple[LabelWeights, Reports]:
        """The rows as the objective sees them, given their chances of a report."""
        if not (judged := self.judged).any():
            reports = Reports(self.reported, rate, false_rate)
            return from_reports(*reports), reports
        weights = with_reviews(
            from_reports(self._standing_reports(), rate, false_rate),
            np.where(self._drawn(), self.verdicts, np.nan),
            np.maximum(self.chances, _LEAST_CHANCE),
        )
        # To the likelihood a verdict is a report that is never missed and never false.
        reported = np.where(judged, self.verdicts, self.reported)
        return weights, Reports(reported, np.where(judged, 1.0, rate), ~judged * false_rate)

    def _drawn(self) -> Bools:
        return self.judged & (self.chances > 0)

    def _standing_reports(self) -> Floats:
        return np.where((self.verdicts == 0) & ~self._drawn(), 0.0, self.reported)


def _column(name: str, values: Any, rows: int, missing: float) -> Floats:
    if values is None:
        return np.full(rows, float(missing))
    try:
        if hasattr(values, "isna"):  # pandas' own missing value does not convert
            values = values.astype("float64")
        column = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise FopuError(f"`{name}` must hold numbers or booleans: {error}.") from error
    if column.ndim and column.shape != (rows,):
        raise FopuError(f"There are {rows} rows, but `{name}` has the shape {column.shape}.")
    return np.where(np.isnan(column), np.full(rows, float(missing)), column)
