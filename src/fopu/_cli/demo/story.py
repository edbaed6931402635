"""The demo's findings, in words for someone who is new to the subject."""

from collections.abc import Sequence
from functools import partial
from textwrap import fill

import numpy as np
import pyarrow as pa

from fopu._audit.results import ComparisonData
from fopu._cli.demo.auditing import REVIEWS
from fopu._cli.demo.comparison import Contender

_paragraph = partial(fill, width=80)
_LABEL_WIDTH = 36
_FIGURES = (
    ("Posts it believes are abusive", "mean_score", ".1%"),
    ("Abuse caught", "recall", ".0%"),
    ("  if it names an identity", "tpr_group", ".0%"),
    ("  if not", "tpr_rest", ".0%"),
    ("Harmless posts flagged", "fpr", ".1%"),
    ("  if they name an identity", "fpr_group", ".1%"),
    ("  if not", "fpr_rest", ".1%"),
    ("F1 (higher is better)", "f1", ".2f"),
    ("Fairness gap (lower is better)", "eod", ".2f"),
)


def opening(seen: pa.Table) -> str:
    abusive, reported = np.sum(seen["label"]), np.sum(seen["reported"])
    return _paragraph(
        f"A synthetic forum has {len(seen):,} posts. {abusive:,} are abusive, but only "
        f"{reported:,} were reported. Three models learn from the posts and the reports. None sees "
        "which posts are truly abusive."
    )


def findings(contenders: Sequence[Contender], seen: pa.Table, unseen: pa.Table) -> str:
    abusive = np.mean(unseen["label"])
    heading = f"On {len(unseen):,} new synthetic posts, of which {abusive:.1%} are abusive:"
    legend = (
        "The first model takes each unreported post for clean. Positive-unlabeled (PU) learning "
        "allows for the abuse that nobody reported. Fair PU learning, fopu's default, also works "
        'to make the same errors whether or not a post names an identity, such as "gay" or '
        '"Muslim". The gap adds up the two differences.'
    )
    estimates = _paragraph(_estimates(contenders[-1], seen))
    return "\n\n".join([heading, _table(contenders), _paragraph(legend), estimates])


def verdict(audit: ComparisonData) -> str:
    return _paragraph(
        f"You would not have the truth. From the reports and a review of {REVIEWS} posts by a "
        f"simulated moderator, an audit finds: {audit.headline}"
    )


def _table(contenders: Sequence[Contender]) -> str:
    names = zip(*(each.name.rsplit(" ", 1) for each in contenders), strict=True)
    rows = [("", list(line)) for line in names]
    for label, figure, style in _FIGURES:
        rows.append((label, [format(each.figures[figure], style) for each in contenders]))
    return "\n".join(
        label.ljust(_LABEL_WIDTH) + "".join(cell.rjust(14) for cell in cells)
        for label, cells in rows
    )


def _estimates(contender: Contender, seen: pa.Table) -> str:
    summary = contender.model.summary()
    if summary.report_rate is None:
        return "From these reports, fopu could not estimate how much abuse goes unreported."
    truth = np.sum(seen["reported"]) / np.sum(seen["label"])
    return (
        f"From the reports alone, fopu estimated that {summary.report_rate:.0%} of the abuse gets "
        f"reported. The truth is {truth:.0%}."
    )
