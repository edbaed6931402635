"""A comparison's verdict, and its sentences.

The verdict is taken where both models flag the same share. Otherwise a model would look fairer
merely for flagging less.
"""

from collections.abc import Iterator

from fopu._audit import rule, words
from fopu._audit.results import Audit, Change, Comparison, Contrast, Preference, Question

_NO_REAL_LOSS = 0.02  # of F1, which a fairer model may cost and still be simply better
_ROUND = 200


def told(
    audits: dict[str, Audit], own: Contrast, same_share: Contrast | None, doubt: str | None
) -> Comparison:
    old, new = audits
    contrast, audit = same_share or own, audits[new]
    verdict, headline = _headline(contrast, words.quoted(old), words.quoted(new))
    summary = list(_summary(own, same_share, words.quoted(old), words.quoted(new)))
    step = posts = None
    if not own.disagreements:
        verdict, headline = "cannot tell", "The two models flag the very same posts."
    elif audit.label_source != "oracle" and (verdict == "cannot tell" or doubt):
        summary += [doubt] if doubt else []
        posts = min(_ROUND, max(own.disagreements, contrast.disagreements))
        step = f"Have a moderator review {words.counted(posts, 'post')} on which they disagree."
    return Comparison(old, new, verdict, headline, summary, step, posts, own, same_share, audits)


def _headline(contrast: Contrast, old: str, new: str) -> tuple[Preference, str]:
    quality = contrast.overall["f1"]
    if not (values := quality.difference.values()):
        return "cannot tell", (
            f"Cannot tell whether {new} is better than {old}: the reports cannot show which posts "
            "are abusive."
        )
    gains, losses = (list(_clear_changes(contrast, way)) for way in ("better", "worse"))
    if gains and losses:
        return (
            "cannot tell",
            f"{new} is not simply better or worse than {old}: {gains[0]}, but {losses[0]}.",
        )
    if losses:
        return "worse", f"{new} is worse than {old}: {losses[0]}."
    if gains and values[1] > -_NO_REAL_LOSS:
        return "better", f"{new} is better than {old}: {gains[0]}."
    fairer = gains[0] if gains else "no gap clearly changes"
    return "cannot tell", (
        f"Cannot tell whether {new} is better than {old}: {fairer}, and its overall quality "
        f"differs by {words.points(quality.difference)}."
    )


def _clear_changes(contrast: Contrast, way: str) -> Iterator[str]:
    """Quality first, and then the gaps whose size changes most."""
    if (quality := contrast.overall["f1"]).verdict == way:
        higher = "higher" if way == "better" else "lower"
        yield f"its overall quality is {higher} by {words.size(quality.difference)}"
    for name, question, change in _by_size(contrast):
        if change.verdict == way:
            moves = "narrows" if way == "better" else "widens"
            yield (
                f"the gap in {words.QUESTIONS[question].lower()} for {words.quoted(name)} {moves}, "
                f"moving by {words.points(change.difference)}"
            )


def _by_size(contrast: Contrast) -> list[tuple[str, Question, Change]]:
    """Gaps against a group come before those in its favour."""
    changes = [
        (name, question, change)
        for name, gaps in contrast.gaps.items()
        for question, change in gaps.items()
        if change.difference.values()
    ]
    return sorted(
        changes,
        key=lambda it: (float(it[2].old) + float(it[2].new) < 0, -abs(float(it[2].difference))),
    )


def _summary(own: Contrast, same_share: Contrast | None, old: str, new: str) -> Iterator[str]:
    def effect(contrast: Contrast) -> str:
        caught, wronged = (contrast.overall[rate].difference for rate in ("tpr", "fpr"))
        return (
            f"the abuse caught changes by {words.points(caught)}, and the harmless posts flagged "
            f"by {words.points(wronged)}"
        )

    if not own.overall["f1"].difference.values():
        return
    if same_share is None:
        yield f"No threshold makes {new} flag the same share as {old}, so each keeps its own."
    else:
        yield (
            f"The verdict is for the threshold {same_share.thresholds[1]:.4g}, at which {new} "
            f"flags the same share as {old}. There, {effect(same_share)}."
        )
    quality = own.overall["f1"]
    yield (
        f"At its own threshold, {own.thresholds[1]:.4g}, {effect(own)}. Overall quality, the F1 "
        f"score that weighs both, changes by {words.points(quality.difference)}."
    )
    contrast = same_share or own
    for way, moves in (("worse", "widens"), ("better", "narrows")):
        for question, label in words.QUESTIONS.items():
            names = [name for name, gaps in contrast.gaps.items() if gaps[question].verdict == way]
            if names:
                yield f"The gap in {label.lower()} clearly {moves} for {words.listed(names)}."
    if open_ := [it for it in _by_size(contrast) if it[2].verdict == "cannot tell"]:
        bound = max(rule.largest(change.difference) for _, _, change in open_)
        which = "The other gaps" if len(open_) < len(_by_size(contrast)) else "The gaps"
        yield f"{which} do not clearly change, and could move by up to {words.ceiling(bound)}."
    if unknown := [
        name for name, gaps in contrast.gaps.items() if not gaps["false_flags"].difference.values()
    ]:
        yield f"There is too little evidence to compare the gaps for {words.listed(unknown)}."
