"""From two models' counts to their paired differences."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fopu._audit import rule
from fopu._audit.comparing.marking import Marks, marked
from fopu._audit.comparing.pairing import DISPUTED, Pairing
from fopu._audit.comparing.telling import told
from fopu._audit.estimates import Estimate
from fopu._audit.inference import Inference, Side
from fopu._audit.results import AuditData, Change, ComparisonData, Contrast, Preference, Question
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.evidence.posterior import CurveDraws
from fopu._core.evidence.strays import is_blurred

_MATTERS = 0.01  # a smaller change is neither better nor worse, however certain it is
# Which way each overall figure is better.
_BETTER = {"flag_rate": 0, "tpr": 1, "fpr": -1, "precision": 1, "f1": 1}
_UNKNOWN = Change(Estimate(), Estimate(), Estimate(), "cannot tell")


def compare_models(
    names: Sequence[str],
    inferences: Sequence[Inference],
    pairing: Pairing,
    audit: Callable[[int, Inference], AuditData],
) -> ComparisonData:
    """The old model comes first. Each gets its own `audit` last, once the other has informed it."""
    if not pairing.table(None).size:
        raise FopuError("There is nothing to compare: no row has a score from both models.")
    old, new = inferences
    rng, leeway = np.random.default_rng(old.terms.seed), _leeway(inferences)

    curve = _trusted(inferences, [old.overall, new.overall])
    contrasts, unreviewed = {}, 0
    for cut, threshold in pairing.thresholds().items():
        table = pairing.table(cut)
        overall = _overall(marked(table, curve, leeway, rng), bool(curve or table.fully_labelled))
        disagreements = int(table.rows[:, DISPUTED].sum())
        unreviewed = max(unreviewed, int(table.unlabelled[:, DISPUTED].sum()))
        contrasts[cut] = Contrast((old.counts.threshold, threshold), disagreements, overall, {})

    for name in pairing.groups:
        sides = old.sides(name), new.sides(name)
        curves = [_trusted(inferences, pair) for pair in zip(*sides, strict=True)]
        for inference in inferences:
            inference.borrow_rates(name, curves)
        for cut, contrast in contrasts.items():
            tables = pairing.table(cut, name), pairing.table(cut, name, outside=True)
            pairs = list(zip(tables, curves, strict=True))
            contrast.gaps[name] = dict.fromkeys(rule.RATES, _UNKNOWN)
            is_scant = any(side.scant for side in sides[0])
            if not is_scant and all(curve or table.fully_labelled for table, curve in pairs):
                group, others = (marked(*pair, leeway, rng) for pair in pairs)
                contrast.gaps[name] = _gaps(group, others, len(pairing.groups), old.terms.tolerance)

    audits = {name: audit(at, inferences[at]) for at, name in enumerate(names)}
    own, *matched = contrasts.values()
    for contrast in matched:
        _anchor(contrast.overall, own.overall)
        for name, gaps in contrast.gaps.items():
            _anchor(gaps, own.gaps[name], lowest=-1)
    doubt = old.overall.caveat or new.overall.caveat
    return told(audits, own, next(iter(matched), None), doubt, unreviewed)


def _anchor(changes: dict[Any, Change], own: Mapping[Any, Change], lowest: float = 0) -> None:
    """Each contrast guesses the labels anew, but the old model must have one figure in both."""
    for key, change in changes.items():
        if values := change.new.values():
            moved = np.add(values, float(own[key].old) - float(change.old)).clip(lowest, 1)
            changes[key] = replace(change, old=own[key].old, new=Estimate(*moved.tolist()))


def _leeway(inferences: Sequence[Inference]) -> Floats | None:
    """How far posts may stray from the curve, or None if readers seem to agree.

    A poor model makes any readers seem to disagree, so one model's word is not enough.
    """
    clearest = min(inferences, key=lambda each: each.leeway.sum())
    return clearest.leeway if clearest.reviewed or is_blurred(clearest.overall.table) else None


def _trusted(inferences: Iterable[Inference], sides: Iterable[Side]) -> CurveDraws | None:
    """Of the models' curves, the one that is most likely to have the report rate right.

    A model that gives top scores to harmless posts underestimates the rate, so higher is better.
    """
    ranked = [
        ((not inference.blunt, side.excess is None, side.curve.median_rate), side.curve)
        for inference, side in zip(inferences, sides, strict=True)
        if side.curve
    ]
    return max(ranked, key=lambda it: it[0])[1] if ranked else None


def _overall(marks: Marks, measurable: bool) -> dict[str, Change]:
    changes = dict.fromkeys(_BETTER, _UNKNOWN)
    for rate in _BETTER if measurable else ["flag_rate"]:
        old, new = (each[rate] for each in marks)
        changes[rate] = _change(old, new, Estimate.of_draws(_BETTER[rate] * (new - old)))
    return changes


def _gaps(group: Marks, others: Marks, groups: int, tolerance: float) -> dict[Question, Change]:
    changes = {}
    for question, rate in rule.RATES.items():
        sign = -_BETTER[rate]
        old, new = (
            sign * (own[rate] - rest[rate]) for own, rest in zip(group, others, strict=True)
        )
        narrowing, harm = (
            Estimate.of_draws(draws).among(groups)
            for draws in (np.abs(old) - np.abs(new), np.maximum(new, 0) - np.maximum(old, 0))
        )
        # A gap that turns against the group is worse, even if it was as large in its favour.
        turns = float(harm) > 0 and rule.is_gap(harm, tolerance)
        changes[question] = _change(old, new, harm.subtracted_from(0) if turns else narrowing)
    return changes


def _change(old: Floats, new: Floats, gain: Estimate) -> Change:
    verdict: Preference = "cannot tell"
    if rule.is_gap(gain, _MATTERS):
        verdict = "better" if float(gain) > 0 else "worse"
    return Change(
        Estimate.of_draws(old), Estimate.of_draws(new), Estimate.of_draws(new - old), verdict
    )
