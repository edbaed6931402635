"""Figures and names as an audit's sentences spell them."""

import math
from collections.abc import Collection, Sequence

from fopu._audit.estimates import Estimate
from fopu._audit.results import Answer, Change, Question

QUESTIONS: dict[Question, str] = {"false_flags": "False flags", "missed_abuse": "Missed abuse"}
WHAT_A_GAP_IS = (
    "A false flag is a harmless post that gets flagged. A gap is a group's share of false flags, "
    "or of missed abuse, minus that of all other posts: above zero, the group fares worse."
)
_LONGEST_NAME = 60
_MOST_NAMES = 5


def percent(share: float | None, signed: bool = False) -> str:
    """A share in percentage points. One that rounds to zero gets no sign."""
    if share is None:
        return "unknown"
    points = round(100 * share, 1)
    return f"{points:+.1f}" if signed and points else f"{points + 0.0:.1f}"


def interval(figure: Estimate, signed: bool = False) -> str:
    if figure.estimate is None:
        return ""
    if figure.low == figure.high:
        return "exact"
    return f"{percent(figure.low, signed)} to {percent(figure.high, signed)}"


def share(figure: Estimate) -> str:
    return f"{percent(figure.estimate)}% ({interval(figure)})"


def points(gap: Estimate, signed: bool = True) -> str:
    return f"{percent(gap.estimate, signed)} points ({interval(gap, signed)})"


def size(gap: Estimate) -> str:
    """For a sentence that gives the direction in words."""
    return points(gap.subtracted_from(0) if float(gap) < 0 else gap, signed=False)


def move(change: Change, signed: bool = False, brief: bool = False) -> str:
    """For a sentence: a share, or else a gap, under the old model and the new."""
    old, new = (
        percent(it.estimate, signed) + "%" * (not signed) for it in (change.old, change.new)
    )
    by = f"{percent(change.difference.estimate, True)} points, {interval(change.difference, True)}"
    return f"from {old} to {new}" + f" ({by})" * (not brief)


def verdict_of(answer: Answer) -> str:
    """Where new posts are in doubt but the audited ones are not, it says what holds here."""
    is_local = answer.verdict == "cannot tell" and answer.verdict_here
    return f"{answer.verdict_here} here" if is_local else answer.verdict


def limit(gap: float) -> str:
    return counted(round(100 * gap, 4), "point")


def ceiling(gap: float) -> str:
    return counted(max(math.ceil(100 * gap - 1e-9), 1), "point")


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'s' * (number != 1)}"


def rounded_up(number: float) -> int:
    """Round a forecast up to one or two digits, since it is no more exact than that."""
    step = max(10, 10 ** (len(str(int(number))) - 1) // 2)
    return int(step * math.ceil(number / step))


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def quoted(name: str) -> str:
    return f"“{shortened(name, _LONGEST_NAME)}”"


def posts_of(group: str, mentioned: Collection[str]) -> str:
    return f"posts that mention {group}" if group in mentioned else f"posts in {quoted(group)}"


def listed(groups: Sequence[str]) -> str:
    names = [quoted(name) for name in groups[:_MOST_NAMES]]
    if more := len(groups) - len(names):
        names.append(f"{more} more")
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
