"""The convex fairness terms (Eq. 3) and the positive-rate penalty (Eq. 10)."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._base.errors import FopuError
from fopu._base.public import public
from fopu._core.objective.cells import SIDE, Cells
from fopu._core.objective.own import OwnTerm, term_and_slopes
from fopu._core.objective.risks import Term

HALF_LIFE_ROWS = 4000
_LEAST_CELL_ROWS = 10.0
_UNMEASURED = 1e6  # a baseline that any rate beats
_BASELINE_HALF_LIFE_ROWS = 4 * HALF_LIFE_ROWS
_BETTER = np.array([1.0, -1.0])[:, None, None]  # a higher TPR, a lower FPR


@public
@dataclass(frozen=True)
class Fairness:
    """Which gaps between each group and all other rows to close, and how hard.

    Parameters
    ----------
    constraint
        "eod" (equalized odds) closes the gaps in true and in false positive rate, "dp"
        (demographic parity) the gap in flag rate, and "none" only measures them. Or a function
        `(group, rest)` that says how unfair their `tpr`, `fpr` and `prevalence` are.
    strength
        0 ignores the gaps, 1 is the default, and more gives up more F1 to close them.
    term, penalty
        Fixed weights for the paper's convex term and its positive-rate penalty. Either one
        replaces fopu's own method, and so `strength`. A function takes the convex term's place,
        and is weighed by `strength` unless `term` is given.
    literal
        Follow the paper to the letter: rates from the current round alone, one sign for both
        gaps, and baselines that never relax.
    """

    constraint: Literal["eod", "dp", "none"] | OwnTerm = "eod"
    strength: float = 1.0
    term: float | None = None
    penalty: float | None = None
    literal: bool = False

    def __post_init__(self) -> None:
        if not (callable(self.constraint) or self.constraint in ("eod", "dp", "none")):
            raise FopuError(
                f"Fairness is 'eod', 'dp', 'none' or a function, not {self.constraint!r}."
            )
        if not isinstance(self.literal, bool):
            raise FopuError(f"`literal` is True or False, not {self.literal!r}.")
        for name in ("strength", "term", "penalty"):
            if not 0 <= (getattr(self, name) or 0) < np.inf:
                raise FopuError(f"The fairness {name} must be 0 or more.")

    @property
    def _term_weight(self) -> float:
        if self.term is None:
            return self.strength if callable(self.constraint) else 0.0
        return self.term

    @property
    def _uses_terms(self) -> bool:
        return self.constraint != "none" and bool(self._term_weight or self.penalty)

    @property
    def _adaptive_strength(self) -> float:
        adapts = self.constraint in ("eod", "dp") and self.term is None and self.penalty is None
        return self.strength if adapts else 0.0


class RunningRates(NamedTuple):
    """Decayed sums over past rounds, by cell."""

    rows: float
    mass: Floats
    flagged: Floats
    softly_flagged: Floats
    baseline: Floats  # the best soft rate so far

    @classmethod
    def start(cls, groups: int = 0) -> Self:
        zeros = np.zeros((2, 2, groups))
        return cls(0.0, zeros, zeros, zeros, zeros - _BETTER * _UNMEASURED)

    def widened(self, groups: int) -> Self:
        """The same, with room for groups that have appeared since."""
        if (new := groups - self.mass.shape[2]) == 0:
            return self
        pairs = zip(self[1:], self.start(new)[1:], strict=True)
        return type(self)(self.rows, *(np.concatenate(pair, axis=2) for pair in pairs))


def fairness_terms(
    fairness: Fairness, margins: Floats, cells: Cells, past: RunningRates
) -> tuple[Term, RunningRates]:
    """The weighted term and penalty, averaged over groups. A row is flagged above margin 0."""
    soft = sigmoid(margins)

    past = past.widened(cells.groups)
    kept = 0.0 if fairness.literal else 0.5 ** (len(margins) / HALF_LIFE_ROWS)
    now = RunningRates(
        kept * past.rows + len(margins),
        kept * past.mass + cells.sums(1.0),
        kept * past.flagged + cells.sums(margins > 0),
        kept * past.softly_flagged + cells.sums(soft),
        past.baseline,
    )
    # Weights from reports can leave a cell with no mass, or less than none.
    measured = now.mass > (1e-9 if fairness.literal else _LEAST_CELL_ROWS)
    per_mass = measured / np.where(measured, now.mass, 1.0)
    # Turns a sum over this round's part of a cell into an estimate of the cell's mean.
    to_mean = per_mass * now.rows / len(margins)

    if callable(fairness.constraint):
        # The term reads the real rates. They are step functions, so soft ones carry its gradient.
        flag_rates = np.where(measured, now.flagged * per_mass, np.nan).clip(0, 1)
        prevalence = (now.mass[0] / now.mass.sum(axis=0).clip(1e-9)).clip(0, 1)
        value, slopes = term_and_slopes(fairness.constraint, flag_rates, prevalence)
        term = Term(value, cells.spread(slopes * to_mean) * soft * (1 - soft))
    else:
        comparable = measured.all(axis=1, keepdims=True)
        gaps = comparable * (now.flagged * per_mass * SIDE).sum(axis=1, keepdims=True)
        if fairness.literal:
            gaps = np.broadcast_to(gaps.sum(axis=0), gaps.shape)
        term = _convex_term(margins, cells, np.where(gaps >= 0, 1.0, -1.0), comparable * to_mean)
    value, gradient = fairness._term_weight * term.value, fairness._term_weight * term.gradient

    if fairness.penalty and fairness.constraint != "dp":
        rates = np.where(measured, now.softly_flagged * per_mass, past.baseline)
        worse = _BETTER * (past.baseline - rates) > 0
        pull = -fairness.penalty * _BETTER * worse
        value += float(np.sum(pull * (to_mean * cells.sums(soft) - past.baseline)))
        gradient += cells.spread(pull * to_mean) * soft * (1 - soft)
        relax = 0.0 if fairness.literal else 1 - 0.5 ** (len(margins) / _BASELINE_HALF_LIFE_ROWS)
        eased = past.baseline + relax * (rates - past.baseline)
        now = now._replace(baseline=_BETTER * np.maximum(_BETTER * eased, _BETTER * rates))
    return Term(value / cells.groups, gradient / cells.groups), now


def _convex_term(margins: Floats, cells: Cells, signs: Floats, to_mean: Floats) -> Term:
    """`EOd_kappa` where the gap is positive and `-EOd_delta` where it is not.

    As `delta(z) = 1 - kappa(-z)`, both are one form: `kappa(f)` on the side flagged more often,
    plus `kappa(-f)` on the other, less 1.
    """
    value, gradient = -float(to_mean.any(axis=1).sum()), np.zeros(len(margins))
    for direction in (1.0, -1.0):
        row_weights = cells.spread(to_mean * (signs * SIDE == direction))
        kappa = np.maximum(direction * margins + 1, 0)
        value += float(row_weights @ kappa)
        gradient += direction * row_weights * (kappa > 0)
    return Term(value, gradient)
