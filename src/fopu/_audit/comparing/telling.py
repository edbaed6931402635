"""A comparison's verdict, and its sentences.

The verdict is taken where both models flag the same share. Otherwise a model would look fairer
merely for flagging less.
"""

from collections.abc import Iterator

from fopu._audit import rule, words
from fopu._audit.results import AuditData, Change, ComparisonData, Contrast, Preference, Question

# A model that loses no more than this, in F1 or in a gap, can still be called better.
_NO_REAL_LOSS = 0.02
_ROUND = 200
_MOVES = {"worse": "worsens", "better": "improves"}


def told(
    audits: dict[str, AuditData],
    own: Contrast,
    same_share: Contrast | None,
    doubt: str | None,
    unreviewed: int,
) -> ComparisonData:
    """`unreviewed` counts the posts on which the two disagree, and that have no label."""
    old, new = audits
    contrast, audit = same_share or own, audits[new]
    verdict, headline = _headline(contrast, words.quoted(old), words.quoted(new))
    summary = [
        *(f"{words.quoted(name)}: {it.finding}" for name in audits for it in audits[name].breaks),
        *_summary(own, same_share, words.quoted(old), words.quoted(new)),
    ]
    if doubt and audit.label_source != "oracle":
        summary.append(doubt)
    is_a_trade = all(any(_clear_changes(contrast, way)) for way in _MOVES)
    is_open = verdict == "cannot tell" and not is_a_trade
    is_open |= verdict == "better" and any(_may_worsen(contrast))
    step = posts = None
    if not own.disagreements:
        verdict, headline = "cannot tell", "The two models flag the very same posts."
    elif audit.label_source != "oracle" and (is_open or doubt):
        step = "Compare them on more posts: those on which they disagree here are reviewed."
        if posts := min(_ROUND, unreviewed) or None:
            step = f"Have a moderator review {words.counted(posts, 'post')} on which they disagree."
    return ComparisonData(
        old, new, verdict, headline, summary, step, posts, own, same_share, audits
    )


def _headline(contrast: Contrast, old: str, new: str) -> tuple[Preference, str]:
    quality = contrast.overall["f1"]
    if not (values := quality.difference.values()):
        return "cannot tell", (
            f"Cannot tell whether {new} is better than {old}: the reports cannot show which posts "
            "are abusive."
        )
    gains, losses = (list(_clear_changes(contrast, way)) for way in ("better", "worse"))
    if gains and losses:
        gain, loss = (next(_clear_changes(contrast, it, brief=True)) for it in ("better", "worse"))
        return "cannot tell", f"{new} is not simply better or worse than {old}: {gain}, but {loss}."
    if losses:
        return "worse", f"{new} is worse than {old}: {losses[0]}."
    if gains and values[1] > -_NO_REAL_LOSS:
        though = next((f", though {it}" for it in _may_worsen(contrast)), "")
        return "better", f"{new} is better than {old}: {gains[0]}{though}."
    fairer = gains[0] if gains else "no gap clearly changes"
    return "cannot tell", (
        f"Cannot tell whether {new} is better than {old}: {fairer}, and its overall quality "
        f"goes {words.move(quality)}."
    )


def _clear_changes(contrast: Contrast, way: str, brief: bool = False) -> Iterator[str]:
    """Quality first, and then the gaps whose size changes most."""
    if (quality := contrast.overall["f1"]).verdict == way:
        moves = "rises" if way == "better" else "falls"
        yield f"its overall quality {moves} {words.move(quality, brief=brief)}"
    for name, question, change in _by_size(contrast):
        if change.verdict == way:
            yield _gap_moves(name, question, change, _MOVES[way], brief)


def _may_worsen(contrast: Contrast) -> Iterator[str]:
    """Gaps that have moved, and seem to have grown, though that is not clear."""
    for name, question, change in _by_size(contrast):
        growth = abs(float(change.new)) - abs(float(change.old))
        if growth > _NO_REAL_LOSS and rule.is_gap(change.difference, _NO_REAL_LOSS):
            yield _gap_moves(name, question, change, "may worsen")


def _gap_moves(
    name: str, question: Question, change: Change, moves: str, brief: bool = False
) -> str:
    return (
        f"the gap in {words.QUESTIONS[question].lower()} for {words.quoted(name)} {moves}, "
        f"{words.move(change, signed=True, brief=brief)}"
    )


def _by_size(contrast: Contrast) -> list[tuple[str, Question, Change]]:
    """The changes in the gaps, largest first. Gaps against a group come before the others."""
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
        caught, wronged = (
            words.move(contrast.overall[rate], brief=True) for rate in ("tpr", "fpr")
        )
        return f"the abuse caught goes {caught}, and the harmless posts flagged {wronged}"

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
        f"score that weighs both, goes {words.move(quality)}."
    )
    contrast = same_share or own
    for question, label in words.QUESTIONS.items():
        changes = {name: gaps[question] for name, gaps in contrast.gaps.items()}
        if parts := list(_gap_changes(changes)):
            yield f"The gap in {label.lower()} {'; '.join(parts)}."
    if unknown := [
        name for name, gaps in contrast.gaps.items() if not gaps["false_flags"].difference.values()
    ]:
        yield f"There is too little evidence to compare the gaps for {words.listed(unknown)}."


def _gap_changes(changes: dict[str, Change]) -> Iterator[str]:
    for way, moves in _MOVES.items():
        if names := [name for name, change in changes.items() if change.verdict == way]:
            yield f"clearly {moves} for {words.listed(names)}"
    known = {name: it for name, it in changes.items() if it.difference.values()}
    if names := [name for name, change in known.items() if change.verdict == "cannot tell"]:
        bound = max(known[name].difference.largest for name in names)
        yield f"could move by up to {words.ceiling(bound)} for {words.listed(names)}"
