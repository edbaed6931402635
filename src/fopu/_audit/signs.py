"""What reports show by plain counting, before any curve is fitted."""

from typing import Any, NamedTuple

import numpy as np

from fopu._audit.estimates import Z_95, Estimate
from fopu._base.arrays import Floats
from fopu._core.evidence.posterior import Excess
from fopu._core.evidence.table import HIDDEN, REPORTED, Table

FEWEST_REPORTS = 10
_LOG_ODDS_PER_RANK = 3.0


class Share(NamedTuple):
    """Both may be arrays."""

    hits: Any
    posts: Any

    @classmethod
    def reported(cls, rows: Floats) -> "Share":
        """Among the posts that people could see."""
        return cls(rows[..., REPORTED].sum(), rows[..., :HIDDEN].sum())

    @property
    def rate(self) -> Any:
        return self.hits / np.maximum(self.posts, 1)

    def estimate(self) -> Estimate:
        """With Wilson's interval."""
        if not self.posts:
            return Estimate()
        share, padded = float(self.rate), self.posts + Z_95**2
        middle = float((self.hits + Z_95**2 / 2) / padded)
        reach = float(Z_95 * (self.hits * (1 - share) + Z_95**2 / 4) ** 0.5 / padded)
        low, high = max(middle - reach, 0.0), min(middle + reach, 1.0)
        return Estimate(share, min(low, share), max(high, share))

    def clearly_above(self, other: "Share", times: Any, errors: float = 4) -> Any:
        """Whether this share is over `times` the other, by so many standard errors."""
        # Square roots of counts have a standard error of a half, however small the counts.
        scale = np.sqrt(times * self.posts / np.maximum(other.posts, 1))
        lead = np.sqrt(self.hits) - scale * np.sqrt(other.hits)
        return (lead > errors * 0.5 * np.hypot(1, scale)) & (other.posts > 0)


class Shares(NamedTuple):
    flagged: Share
    reported: Share
    caught: Share  # the reported or hidden posts that are flagged

    @classmethod
    def of(cls, cells: Floats) -> "Shares":
        """The last two axes are flagged and fate."""
        by_fate = cells.sum(-2)
        return cls(
            Share(cells[..., 1, :].sum(-1), by_fate.sum(-1)),
            Share(by_fate[..., REPORTED], by_fate[..., :HIDDEN].sum(-1)),
            Share(cells[..., 1, REPORTED:].sum(-1), by_fate[..., REPORTED:].sum(-1)),
        )


def scores_predict_reports(table: Table) -> bool:
    return any(
        Share.reported(table.rows[cut:]).clearly_above(Share.reported(table.rows[:cut]), 1.2)
        for cut in range(1, len(table.rows))
    )


def reports_flagged(table: Table) -> Estimate:
    """The share of the reported posts that the model flags. It rests on no assumption."""
    return Share(table.rows[:, 1, REPORTED].sum(), table.reports).estimate()


def excess(group: Table, others: Table, ranks: Floats) -> Excess | None:
    if is_blind_spot(group, others):
        return "blind spot"
    return "brigade" if _is_brigaded(group, others, ranks) else None


def is_blind_spot(group: Table, others: Table) -> bool:
    """More of its unflagged posts are reported than elsewhere, and fewer of its flagged ones.

    A brigade adds reports, and so does more abuse, but neither takes any away.
    """
    missed, missed_elsewhere = (Share.reported(it.rows[:, 0]) for it in (group, others))
    own, rest = (Shares.of(it.rows.sum(0)).caught for it in (group, others))
    return bool(
        group.reports >= FEWEST_REPORTS
        and missed.clearly_above(missed_elsewhere, 1.25, errors=3)
        and Share(rest.hits, others.size).clearly_above(Share(own.hits, group.size), 1.5, errors=1)
        and own.rate < 0.5 * rest.rate
    )


def _is_brigaded(group: Table, others: Table, ranks: Floats) -> bool:
    """By the learner's own rule, with ranks standing in for its log-odds."""
    # A brigade shows among the low scores. Most audits end here, and never load Numba.
    low = ranks <= max(0, ranks[0])
    here, elsewhere = Share.reported(group.rows[low]), Share.reported(others.rows[low])
    if others.reports < FEWEST_REPORTS or not here.clearly_above(elsewhere, 2):
        return False

    from fopu._core.evidence.curve import Observed, overall_curve
    from fopu._core.evidence.groups import group_curve

    scores = _LOG_ODDS_PER_RANK * (ranks - np.median(ranks))
    rest = Observed.of(others, scores)
    return group_curve(Observed.of(group, scores), rest, overall_curve(rest)).brigaded
