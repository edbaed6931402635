"""`fopu.audit`: an audit of columns held in memory."""

import warnings
from collections.abc import Sized
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fopu._audit.conclusion import TOLERANCE, check_settings
from fopu._audit.dates import to_days
from fopu._audit.membership import named_columns, united, with_intersections
from fopu._audit.results import Audit
from fopu._audit.survey import Rows, Scored, Survey
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._core.records import Records
from fopu._models.reasons import Renaming, reason_name
from fopu._models.reports import Reports

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator

_SERIOUS = ("brigade", "trained rows", "not measurable", "unscored", "only reviewed rows")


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
    review_chances: Any = None,
    dates: Any = None,
    report_rate: float | None = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> Audit:
    """Measure a model's error rates by group, without taking unreported rows to be harmless.

    Columns may be lists, or NumPy, pandas, Polars or Arrow columns.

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
        labels: True labels, 1 or 0, for all rows or (with NaN elsewhere) for reviewed ones.
        review_chances: Each reviewed row's chance of having been drawn.
        dates: Each row's date, for a timeline.
        report_rate: The share of positives that get reported, if it is known.
        tolerance: The largest TPR or FPR gap that counts as no gap.
        seed: The intervals are simulated; the same seed gives the same result.
    """
    check_settings(report_rate, tolerance, seed)
    if (model is None) == (scores is None):
        raise FopuError("Give either `scores`, or a `model` and its `texts`.")
    if reported is None and reports is None and labels is None:
        raise FopuError("Give `reported`, `reports`, or true `labels`.")
    if reported is not None and reports is not None:
        raise FopuError("Give `reported` or `reports`, not both.")
    if reason is not None and reports is None and model is None:
        raise FopuError("`reason` needs `reports`, or a `model` that has reasons.")
    renaming = Renaming()
    strings = None if texts is None else _strings(texts)
    if model is None:
        scores = _numbers(scores, "scores")
        decisions = scores >= threshold if flagged is None else _yes(flagged, "flagged", scores)
        scored = Scored(scores, decisions)
        if strings is not None:
            _check_length(strings, "texts", scores)
    elif strings is None or not hasattr(model, "assess"):
        raise FopuError("`model` is a Moderator and needs `texts`. For any other, give `scores`.")
    else:
        from fopu._models.moderator import of_reason, parts_of

        renaming = parts_of(model)[1].renaming
        if reason is not None and (model.reasons or reports is None):
            model = of_reason(model, reason)
        scored, threshold = Scored.by(model, strings), model.summary().threshold

    like = scored.scores
    if groups is None and strings is not None and not scored.mentions:
        scored.mentions = _identities(strings)
    from_columns, missing = _column_groups(groups, len(like))
    masks = united(scored.mentions, from_columns)
    known = np.full(len(like), np.nan) if labels is None else _labels(labels, like)
    rows = Rows(
        records=Records.of(
            len(like),
            False if reported is None else _yes(reported, "reported", like),
            hidden=None if hidden is None else _yes(hidden, "hidden", like),
            verdicts=known,
            review_chances=None if review_chances is None else _chances(review_chances, known),
        ),
        groups=with_intersections(masks) if intersections else masks,
        texts=strings,
        dates=None if dates is None else _days(dates, like),
        missing_groups=missing,
        mentioned=list(scored.mentions),
    )
    if reports is not None:
        only = reason and (renaming(reason) or reason_name(reason))
        counted = renaming.applied(Reports.of_frame(reports, ids, len(like)), only)
        if only and not counted:
            raise FopuError(f"No report counts as the reason {reason!r}.")
        rows.records = counted.added_to(rows.records)
    survey = Survey(threshold, model)
    survey.add(rows, scored)
    result = survey.conclude(report_rate, tolerance, seed)
    for notice in result.notices:
        if notice.kind in _SERIOUS:
            warnings.warn(notice.message, FopuWarning, stacklevel=2)
    return result


def _column_groups(columns: Any, rows: int) -> tuple[dict[str, Bools], int]:
    """The groups, and how many rows are in none."""
    if columns is None:
        return {}, 0

    from fopu._core.membership import Membership

    found = Membership.of_columns(columns, rows)
    return named_columns(found.names, found.members), int((~found.members.any(1)).sum())


def _identities(texts: pa.Array) -> dict[str, Bools]:
    from fopu._text.lexicon import Lexicon

    return named_columns(Lexicon.identity().names, Lexicon.identity().match(texts))


def _strings(texts: Any) -> pa.Array:
    from fopu._text import Texts

    return pa.array(Texts.of(texts).strings(), pa.large_string())


def _numbers(values: Any, name: str, like: Floats | None = None) -> Floats:
    if hasattr(values, "isna"):  # NumPy cannot convert pandas' NA
        values = values.astype(object).where(~values.isna(), None)
    try:
        numbers: Floats = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise FopuError(f"`{name}` must hold numbers or booleans: {error}.") from error
    if numbers.ndim != 1:
        raise FopuError(f"`{name}` must be one column, but its shape is {numbers.shape}.")
    if like is not None:
        _check_length(numbers, name, like)
    return numbers


def _yes(values: Any, name: str, like: Floats) -> Bools:
    numbers = _numbers(values, name, like)
    if (numbers % 1 > 0).any() or (numbers < 0).any():
        raise FopuError(f"`{name}` must hold booleans, 1 and 0, or counts.")
    if (numbers >= 1).all() and len(np.unique(numbers)) > 1:
        raise FopuError(f"`{name}` has no zeros, so its values may be codes. Give booleans.")
    return numbers > 0


def _labels(values: Any, like: Floats) -> Floats:
    labels = _numbers(values, "labels", like)
    if not (np.isin(labels, (0, 1)) | np.isnan(labels)).all():
        raise FopuError("`labels` must hold 1, 0, or NaN where the label is not known.")
    return labels


def _chances(values: Any, labels: Floats) -> Floats:
    chances = _numbers(values, "review_chances", labels)
    if (((chances <= 0) | (chances > 1)) & ~np.isnan(labels)).any():
        raise FopuError("A review chance must be above 0 and at most 1.")
    return chances


def _days(dates: Any, like: Floats) -> Any:
    try:
        days = to_days(pa.chunked_array([pa.array(dates, from_pandas=True)]).combine_chunks())
    except (pa.ArrowException, TypeError) as error:
        raise FopuError(f"`dates` must hold dates: {error}.") from error
    _check_length(days, "dates", like)
    return days


def _check_length(column: Sized, name: str, like: Floats) -> None:
    if len(column) != len(like):
        raise FopuError(f"There are {len(like):,} scores, but `{name}` has {len(column):,} rows.")
