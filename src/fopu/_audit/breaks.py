"""Find the stretches of time in which a model broke. Flags and reports show that, with no label.

Every stretch is set against all other times. The clearest break is then set aside, and the search
goes on in the rest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fopu._audit.results import BreakKind
from fopu._audit.signs import Share, Shares
from fopu._base.arrays import Bools, Floats

_MOST_BREAKS = 3
_FEWEST_POSTS = 20
_ERRORS = 3.5  # standard errors, since many stretches are tried
_TIMES = 2  # a rate must halve or double


class Stretch(NamedTuple):
    first: int  # periods, by their places
    last: int
    kind: BreakKind
    inside: Share  # that is flagged: of the reported posts or, if "silent" or "flooding", of all
    outside: Share


def broken_stretches(periods: Floats) -> list[Stretch]:
    """`periods` counts posts as (period, flagged, fate)."""
    found: list[Stretch] = []
    periods = periods.copy()
    while len(found) < _MOST_BREAKS and (offers := list(_clearest_of_each_kind(periods))):
        _, stretch = max(offers, key=lambda offer: offer[0])
        periods[stretch.first : stretch.last + 1] = 0
        found.append(stretch)
    return found


def _clearest_of_each_kind(periods: Floats) -> Iterator[tuple[float, Stretch]]:
    used = np.flatnonzero(periods.sum((1, 2)))
    first, last = (used[ends] for ends in np.triu_indices(len(used)))
    totals = np.cumsum(periods, axis=0)
    within = totals[last] - totals[first] + periods[first]
    own, rest = Shares.of(within), Shares.of(periods.sum(0) - within)

    # A wave of abuse, or a lull, moves the reports along with the flags.
    wave = (own.reported.rate + 1e-9) / (rest.reported.rate + 1e-9)
    missing = rest.caught.clearly_above(own.caught, _TIMES**0.5, _ERRORS) & (
        rest.caught.rate > _TIMES * own.caught.rate
    )
    silent = rest.flagged.clearly_above(own.flagged, _TIMES / np.clip(wave, 0.01, 1), _ERRORS)
    flooding = own.flagged.clearly_above(rest.flagged, _TIMES * np.maximum(wave, 1), _ERRORS)
    flooding |= own.flagged.clearly_above(rest.flagged, 1.2, _ERRORS) & (own.flagged.rate > 0.9)
    # A flood seen from inside looks like silence at all other times, and the reverse. The broken
    # side is the one whose flags follow the reports less or, with no reports, the smaller one.
    is_worse = np.where(
        np.minimum(own.caught.posts, rest.caught.posts) >= 10,
        own.caught.rate - own.flagged.rate < rest.caught.rate - rest.flagged.rate,
        own.flagged.posts <= rest.flagged.posts,
    )
    strength = _surprise(own.flagged, rest.flagged) + _surprise(own.caught, rest.caught)
    kinds: dict[BreakKind, tuple[Bools, Share, Share]] = {
        "missing": (missing & silent, own.caught, rest.caught),
        "astray": (missing & ~silent, own.caught, rest.caught),
        "silent": (silent & ~missing, own.flagged, rest.flagged),
        "flooding": (flooding, own.flagged, rest.flagged),
    }
    for kind, (holds, inside, outside) in kinds.items():
        if len(places := np.flatnonzero(holds & is_worse & (own.flagged.posts >= _FEWEST_POSTS))):
            at = places[strength[places].argmax()]
            shares = (Share(it.hits[at], it.posts[at]) for it in (inside, outside))
            yield strength[at], Stretch(int(first[at]), int(last[at]), kind, *shares)


def _surprise(one: Share, other: Share) -> Floats:
    """How much better two rates fit than one does, as a log-likelihood."""

    def fit(share: Share) -> Floats:
        rate = np.clip(share.rate, 1e-12, 1 - 1e-12)
        return np.asarray(share.hits * np.log(rate) + (share.posts - share.hits) * np.log1p(-rate))

    return fit(one) + fit(other) - fit(Share(one.hits + other.hits, one.posts + other.posts))
