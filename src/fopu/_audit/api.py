"""`fopu.audit` and `fopu.compare`: audits of columns held in memory."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from inspect import signature
from typing import TYPE_CHECKING, Any

from fopu._audit.columns import read_columns, rows_of
from fopu._audit.rendering import notebook, plots
from fopu._audit.results import AuditData, ComparisonData
from fopu._audit.rows import Scored
from fopu._audit.rule import Terms
from fopu._audit.study import Candidate, Study
from fopu._base.errors import FopuError, FopuWarning

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fopu._models.moderator import Moderator

_OF_THE_MODEL = {"model", "scores", "threshold", "flagged"}  # among the arguments of `audit`
# These notices only qualify the figures. The others are raised as warnings too.
_QUIET = ("coarse scores", "hidden", "report rate", "threshold", "uneven reports")


class Audit(AuditData):
    """The result of `fopu.audit`.

    `overall`, `by_group` and `difference()` are laid out as in Fairlearn's `MetricFrame`, with an
    `Estimate` in place of each number. `groups` has each group's gaps and verdicts, and
    `headline`, `summary` and `next_step` put them in words.
    """

    def plot(self) -> "Figure":
        """A Matplotlib figure of each group's two gaps, for the 30 groups that look worst."""
        return plots.gaps_figure(self)

    def _repr_html_(self) -> str:
        return notebook.audit_html(self)


class Comparison(ComparisonData):
    """The result of `fopu.compare`: is the new model better than the old?"""

    def _repr_html_(self) -> str:
        return notebook.comparison_html(self)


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
    tolerance: float = Terms.tolerance,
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
    arguments = dict(locals())  # by name, as `compare` has them
    terms = Terms(report_rate, tolerance, seed)
    if (model is None) == (scores is None):
        raise FopuError("Give either `scores`, or a `model` and its `texts`.")
    result = _study({"scores": model}, ["scores"], [threshold], terms, arguments).audit()
    _warn([result])
    return Audit(**vars(result))


def compare(
    old: Any,
    new: Any,
    *,
    thresholds: tuple[float, float] = (0.5, 0.5),
    names: tuple[str, str] = ("old", "new"),
    report_rate: float | None = None,
    tolerance: float = Terms.tolerance,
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
    if unknown := posts.keys() - (signature(audit).parameters.keys() - _OF_THE_MODEL):
        raise TypeError(f"compare() got an unexpected keyword argument {min(unknown)!r}")
    both = {"old": old, "new": new}
    models = {name: it if hasattr(it, "assess") else None for name, it in both.items()}
    posts |= {name: it for name, it in both.items() if models[name] is None}
    result = _study(models, names, thresholds, terms, posts).comparison()
    _warn(result.audits.values())
    audits = {name: Audit(**vars(each)) for name, each in result.audits.items()}
    return Comparison(**vars(replace(result, audits=dict(audits))))


def _study(
    models: dict[str, Any],
    names: Sequence[str],
    thresholds: Sequence[float],
    terms: Terms,
    arguments: dict[str, Any],
) -> Study:
    """`models` has each Moderator by its argument, or None where that holds scores."""
    given, candidates, scored = read_columns(arguments), [], []
    for (argument, model), name, threshold in zip(models.items(), names, thresholds, strict=True):
        if model is not None:
            model = _ready(model, given)
            candidates.append(Candidate(name, model.summary().threshold, model))
            scored.append(Scored.by(model, given["texts"]))
        elif (scores := given.get(argument)) is not None:
            candidates.append(Candidate(name, threshold))
            scored.append(Scored(scores, given.get("flagged", scores >= threshold)))
        else:
            raise FopuError(f"`{argument}` is a Moderator or a column of scores, not None.")
    rows = rows_of(given, scored, [it for it in models.values() if it is not None])
    return Study(*candidates, terms=terms, labels_are_a_sample="labels" in given).add(rows)


def _ready(model: "Moderator", given: dict[str, Any]) -> "Moderator":
    from fopu._models.views import of_reason, parts_of
    from fopu._text.bases import BaseScores

    if "texts" not in given or not hasattr(model, "assess"):
        raise FopuError("`model` is a Moderator and needs `texts`. For any other, give `scores`.")
    if isinstance(parts_of(model)[0].base, BaseScores):
        raise FopuError("This model needs base scores. Score the posts, and give those scores.")
    is_of_one_reason = "reason" in given and (model.reasons or "reports" not in given)
    return of_reason(model, given["reason"]) if is_of_one_reason else model


def _warn(audits: Iterable[AuditData]) -> None:
    serious = (it.message for audit in audits for it in audit.notices if it.kind not in _QUIET)
    for message in dict.fromkeys(serious):
        warnings.warn(message, FopuWarning, stacklevel=3)
