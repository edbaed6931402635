"""Decide whether a new version may replace the served one, from their flags on the same posts."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fopu._base.arrays import Bools
from fopu._models.moderator import Moderator
from fopu._service.learning.items import Item

_STRIDE = 500
_SECONDS_ALLOWED = 5.0  # a slow encoder is examined on fewer posts
_FEWEST = 20  # posts, reports or flags that a comparison needs
_FLOOD = 0.9
# A served model that catches fewer of the reported posts is young or out of date. Its
# successor is supposed to differ, and holding that back would leave the worse one for good.
_WORKING_RECALL = 0.4
_WIDENING = 0.1
_BRIGADE_BELIEVED = 0.2
_STANDARD_ERRORS = 2.5


class Trial(NamedTuple):
    objection: str | None  # the reason to hold the version back
    figures: dict[str, Any] | None = None


def examine(candidate: Moderator, served: Moderator, posts: Sequence[Item]) -> Trial:
    """The posts that matter most come first."""
    new, old, deadline = [], [], time.process_time() + _SECONDS_ALLOWED
    for start in range(0, len(posts), _STRIDE):
        texts = [post.text for post in posts[start : start + _STRIDE]]
        new.append(candidate.assess(texts))
        old.append(served.assess(texts).flagged)
        if not np.isfinite(new[-1].score).all():
            return Trial("Some of its scores are not numbers.")
        if time.process_time() > deadline:
            break
    if not new:
        return Trial(None)
    flagged, mentions = np.hstack([a.flagged for a in new]), np.vstack([a.groups for a in new])
    posts = posts[: len(flagged)]
    groups = dict(zip(new[0].group_names, mentions.T, strict=True))
    for name, size in Counter(post.group for post in posts).items():
        if name and size >= _FEWEST:
            groups[name] = np.array([post.group == name for post in posts])
    reported = np.array([_is_upheld_or_reported(post) for post in posts])
    figures = {
        "posts": len(posts),
        "flag_rate": float(flagged.mean()),
        "reported": int(reported.sum()),
        "caught": float(flagged[reported].mean()) if reported.any() else None,
    }
    return Trial(objection(flagged, np.hstack(old), reported, groups), figures)


def believes_a_brigade(candidate: Moderator, reported: Sequence[Item]) -> str | None:
    """A brigade is learned in steps too small for the other checks, so ask about its own posts."""
    texts = [post.text for post in reported[-_STRIDE:] if post.standing.verdict is None]
    share = candidate.assess(texts).flagged.mean() if texts else 0
    if share > _BRIGADE_BELIEVED:
        return f"It flags {share:.0%} of the harmless-looking posts that a brigade reported."
    return None


def _is_upheld_or_reported(post: Item) -> bool:
    # Nobody could report a hidden post, so a moderator's ruling against it stands for its report.
    said = post.standing
    return said.verdict is not False and (said.reported or (said.hidden and said.verdict is True))


def objection(new: Bools, old: Bools, reported: Bools, groups: Mapping[str, Bools]) -> str | None:
    if len(reported) < _FEWEST:
        return None
    return _collapse(new, old, reported) or next(_widened_gaps(new, old, reported, groups), None)


def _collapse(new: Bools, old: Bools, reported: Bools) -> str | None:
    shares = f"It flags {new.mean():.1%} of recent posts, against {old.mean():.1%} now"
    working = _works(old[reported])
    if new.mean() > _FLOOD or (working and new.mean() > 2 * old.mean() + 0.1):
        return f"{shares}."
    if working and _merit(new, reported) < _merit(old, reported) / 2:
        caught = (
            f"{new[reported].mean():.0%} of the reported ones, against {old[reported].mean():.0%}"
        )
        return f"{shares}, and catches {caught}."
    if reported.sum() < _FEWEST <= old.sum() and new.sum() < old.sum() / 4:
        return f"{shares}, and hardly any reports are arriving."
    return None


def _widened_gaps(
    new: Bools, old: Bools, reported: Bools, groups: Mapping[str, Bools]
) -> Iterator[str]:
    """Compare flag rates among reported posts, and among the rest.

    The second is not a false positive rate, but a change in it comes mostly from one. Unlike
    an estimate of that rate, it is not fooled when the new reports are a campaign.
    """
    change = new.astype(np.float64) - old
    for name, members in groups.items():
        if not _works(old[reported & ~members]):
            continue
        for kind, rows in (("unreported", ~reported), ("reported", reported)):
            inside, outside = rows & members, rows & ~members
            if min(inside.sum(), outside.sum()) < _FEWEST:
                continue
            before, after = (flags[inside].mean() - flags[outside].mean() for flags in (old, new))
            noise = np.sqrt(sum(change[side].var() / side.sum() for side in (inside, outside)))
            if abs(after) - abs(before) > _WIDENING + _STANDARD_ERRORS * noise:
                yield (
                    f"Among {kind} posts, the gap in flag rate between {name} and the rest "
                    f"widens from {before:+.0%} to {after:+.0%}."
                )


def _works(flags_on_reported: Bools) -> bool:
    return len(flags_on_reported) >= _FEWEST and bool(flags_on_reported.mean() >= _WORKING_RECALL)


def _merit(flags: Bools, reported: Bools) -> float:
    """Recall squared over flag rate, which is proportional to precision times recall."""
    return float(flags[reported].mean() ** 2 / flags.mean()) if flags.any() else 0.0
