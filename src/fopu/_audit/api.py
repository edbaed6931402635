"""`fopu.audit` and `fopu.compare`: audits of columns held in memory."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from fopu._audit.columns import Columns, as_numbers, as_strings, check_length, yes
from fopu._audit.results import AuditData
from fopu._audit.rule import TOLERANCE, Terms
from fopu._audit.shown import Audit, Comparison
from fopu._audit.study import Candidate, Study
from fopu._audit.survey import Scored
from fopu._base.errors import FopuError, FopuWarning
from fopu._models.reasons import Renaming

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator

_SERIOUS = (
    "brigade",
    "blind spot",
    "trained rows",
    "not measurable",
    "unscored",
    "only reviewed rows",
    "dates",
    "break",
    "scale",
)


def audit(
    *,
    reported: Any = None,
    reports: Any = None,
    ids: Any = None,
    reason: str | None = None,
    hidden: Any = None,
    scores: Any = None,
    threshold: float = 0.5,
    flagged: Any = None,
    model: "Moderator | None" = None,
    texts: Any = None,
    groups: Any = None,
    intersections: bool = False,
    labels: Any = None,
    verdicts: Any = None,
    review_chances: Any = None,
    dates: Any = None,
    report_rate: float | None = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> Audit:
    """Measure a model's error rates by group, without taking unreported rows to be harmless.

    Columns may be lists, or NumPy, pandas, Polars or Arrow columns. Those of pandas are paired
    by their index.

    Args:
        reported: Whether each row was reported: 1 or 0, or a count of reports.
        reports: Or a table with a row for each report, as `Moderator.learn` takes it.
        ids: Each row's id, by which `reports` names it.
        reason: Count only the `reports` with this reason, and audit the model's flags for it.
        hidden: Whether each row was taken down before people could report it.
        scores: Any model's scores, on any scale, higher for likelier positives. NaN is left out.
        threshold: Scores from here up are flagged.
        flagged: The decisions themselves, where one threshold does not give them.
        model: A `Moderator` to score `texts`, in place of `scores`. Its identity terms are probed.
        texts: The rows' texts. Without `groups`, the identities they mention are the groups.
        groups: A value for each row, or a mapping or frame of such columns. Missing is no group.
        intersections: Also audit every two groups that share rows.
        labels: True labels, 1 or 0, for all rows or (with NaN elsewhere) for a random sample.
        verdicts: Or the same for the rows that moderators chose to judge, such as their removals.
        review_chances: Each reviewed row's chance of having been drawn.
        dates: Each row's date, for a timeline.
        report_rate: The share of positives that get reported, if it is known.
        tolerance: The largest gap, in false flags or in missed abuse, that counts as no gap.
        seed: The intervals are simulated; the same seed gives the same result.
    """
    terms = Terms(report_rate, tolerance, seed)
    if (model is None) == (scores is None):
        raise FopuError("Give either `scores`, or a `model` and its `texts`.")
    columns = Columns(
        reported=reported,
        reports=reports,
        ids=ids,
        reason=reason,
        hidden=hidden,
        texts=texts,
        groups=groups,
        intersections=intersections,
        labels=labels,
        verdicts=verdicts,
        review_chances=review_chances,
        dates=dates,
    )
    columns, (scores, flagged) = columns.aligned_with({"scores": scores, "flagged": flagged})
    result = _study([_Entry("scores", model, scores, threshold, flagged)], columns).audit(terms)
    _warn([result])
    return Audit(**vars(result))


def compare(
    old: Any,
    new: Any,
    *,
    thresholds: tuple[float, float] = (0.5, 0.5),
    names: tuple[str, str] = ("old", "new"),
    report_rate: float | None = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    **posts: Any,
) -> Comparison:
    """Say whether a new model is better than an old one, in quality and in each group's gaps.

    Args:
        old: A `Moderator`, or any model's scores.
        new: The same for the other model, on the same posts.
        thresholds: Where the old and the new scores are flagged. A `Moderator` carries its own.
        names: What the two models are called.
        report_rate: As for `audit`, and so are `tolerance` and `seed`.
        **posts: The arguments of `audit` that describe the posts, such as `reported`, `texts`,
            `groups`, `hidden` and `labels`.
    """
    terms = Terms(report_rate, tolerance, seed)
    models = [each if hasattr(each, "assess") else None for each in (old, new)]
    given = {"old": None if models[0] else old, "new": None if models[1] else new}
    columns, scores = Columns(**posts).aligned_with(given)
    entries = [_Entry(*each) for each in zip(names, models, scores, thresholds, strict=True)]
    result = _study(entries, columns).comparison(terms)
    _warn(result.audits.values())
    audits = {name: Audit(**vars(each)) for name, each in result.audits.items()}
    return Comparison(**vars(replace(result, audits=dict(audits))))


class _Entry(NamedTuple):
    """A model, or else its scores, as the caller gave them."""

    name: str
    model: "Moderator | None"
    scores: Any
    threshold: float
    flagged: Any = None


def _study(entries: Sequence[_Entry], columns: Columns) -> Study:
    models = [each.model for each in entries if each.model is not None]
    if columns.reason is not None and columns.reports is None and not models:
        raise FopuError("`reason` needs `reports`, or a `model` that has reasons.")
    texts = None if columns.texts is None else as_strings(columns.texts)
    candidates, scored = zip(*(_scored(each, texts, columns) for each in entries), strict=True)
    check_length(scored[-1].scores, entries[-1].name, scored[0].scores)
    renaming = Renaming()
    if models:
        from fopu._models.views import parts_of

        renaming = parts_of(models[0])[1].renaming
    mentions = scored[0].mentions or scored[-1].mentions
    study = Study(candidates)
    study.add(columns.rows(scored[0].scores, texts, mentions, renaming), scored)
    return study


def _scored(entry: _Entry, texts: pa.Array | None, columns: Columns) -> tuple[Candidate, Scored]:
    name, model, scores, threshold, flagged = entry
    if model is None:
        scores = as_numbers(scores, name)
        decisions = scores >= threshold if flagged is None else yes(flagged, "flagged", scores)
        return Candidate(name, threshold), Scored(scores, decisions)
    if texts is None or not hasattr(model, "assess"):
        raise FopuError("`model` is a Moderator and needs `texts`. For any other, give `scores`.")

    from fopu._models.views import of_reason, parts_of
    from fopu._text.bases import BaseScores

    if isinstance(parts_of(model)[0].base, BaseScores):
        raise FopuError("This model needs base scores. Score the posts, and give those scores.")
    if columns.reason is not None and (model.reasons or columns.reports is None):
        model = of_reason(model, columns.reason)
    return Candidate(name, model.summary().threshold, model), Scored.by(model, texts)


def _warn(audits: Iterable[AuditData]) -> None:
    serious = (it.message for audit in audits for it in audit.notices if it.kind in _SERIOUS)
    for message in dict.fromkeys(serious):
        warnings.warn(message, FopuWarning, stacklevel=3)
