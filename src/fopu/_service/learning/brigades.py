"""Gather the posts and accounts of a brigade or a raid. The core's tests say whether there is one.

A raid's reports are marked in the model's window. A brigade may have been learned by the time that
it is seen, so its posts are judged by the version from before the reports turned to its group.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
import sqlalchemy as sa

from fopu._base.arrays import Bools
from fopu._models import crowds
from fopu._models.moderator import Moderator
from fopu._service.learning.items import read_items
from fopu._service.learning.shelf import Shelf
from fopu._service.storage import Row, Transaction, versions
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import events, outcomes, posts
from fopu._service.storage.standing import COUNTS, Kind

FEWEST_POSTS = 15
_EVENTS_READ = 20_000
_POSTS_SCORED = 3_000
_EVIDENCE_OF_A_TURN = 12.0  # in log-likelihood; chance alone gives about 5
_REPEATED = 3  # an account with this many of a brigade's reports is taken to be part of it


class Brigades:
    """A raid is the brigade whose group is None."""

    def __init__(self, shelf: Shelf, learning: Moderator) -> None:
        self._database, self._learning = shelf.database, learning
        self._version = lru_cache(maxsize=1)(shelf.version)
        with self._database.read() as tx:
            self._reported = _recently_reported(tx)

    def new(
        self, alarmed: Collection[str | None], handled: dict[str | None, float]
    ) -> Iterator[Incident]:
        """`alarmed` groups need no further test. Reports before `handled` have been seen to."""
        sizes = Counter(name for post in self._reported for name in post.groups)
        sizes[None] = len(self._reported) if None in alarmed else 0
        for group in (name for name, size in sizes.items() if size >= FEWEST_POSTS):
            inside = self._inside(group)
            at, evidence = _turn(inside)
            turned = evidence >= _EVIDENCE_OF_A_TURN
            run = slice(at if turned else 0, None)
            seen_to = handled.get(group, 0)
            own = [it for it in compress(self._reported[run], inside[run]) if it.received > seen_to]
            if len(own) < FEWEST_POSTS or not (turned or group in alarmed):
                continue
            baseline = self._version_before(self._reported[run][0].received) if group else None
            if group in alarmed or (baseline and self._is_brigaded(group, own, baseline)):
                yield self._incident(group, own[0].received, own, baseline)

    def again(self, known: Incident) -> Incident:
        """An open incident as it stands now."""
        inside = compress(self._reported, self._inside(known.group_name))
        own = [post for post in inside if post.received >= known.since]
        return self._incident(known.group_name, known.since, own, known.baseline)

    def _inside(self, group: str | None) -> Bools:
        if group is None:
            return crowds.raided(self._learning, [post.id for post in self._reported])
        return np.array([group in post.groups for post in self._reported], np.bool_)

    def _version_before(self, moment: float) -> int:
        """Or the first after it that knows anything, since history may have come all at once."""
        with self._database.read() as tx:
            passed = [it for it in versions.kept(tx) if not it.held]
        before = [it for it in passed if it.created < moment]
        candidates = [it.number for it in (*before[:1], *passed[::-1][len(before) :])]
        knowing = (it for it in candidates if crowds.can_judge(self._version(it)))
        return next(knowing, candidates[0])

    def _is_brigaded(self, group: str, reported: Sequence[Row], baseline: int) -> bool:
        """Test the group's posts from the first of these on, learned or still waiting."""
        later = outcomes.c.post >= min(post.key for post in reported)
        listing = sa.select(outcomes.c.post, outcomes.c.groups).where(later)
        with self._database.read() as tx:
            rows = tx.rows(listing.order_by(outcomes.c.post.desc()).limit(_EVENTS_READ))
            items = read_items(tx, [key for key, groups in rows if group in groups][:_POSTS_SCORED])
        seen = [it for it in items if not it.standing.hidden and it.standing.verdict is None]
        texts, reports = [it.text for it in seen], [it.standing.reported for it in seen]
        return crowds.is_brigaded(self._version(baseline), texts, reports)

    def _incident(
        self, group: str | None, since: float, reported: Sequence[Row], baseline: int | None
    ) -> Incident:
        """Its posts look harmless. If a raid proves to be abuse, they leave as that is learned."""
        with self._database.read() as tx:
            items = read_items(tx, [post.key for post in reported[-_POSTS_SCORED:]])
        judge = self._version(baseline) if baseline else self._learning
        flagged = judge.assess([item.text for item in items]).flagged
        items = [item for item in compress(items, ~flagged) if item.standing.verdict is None]
        accounts = dict(Counter(account for item in items for account in item.standing.reports))
        # Where a few accounts made most of the reports, the others are taken to be honest.
        few = {account: count for account, count in accounts.items() if count >= _REPEATED}
        theirs = [item for item in items if not few.keys().isdisjoint(item.standing.reports)]
        if 2 * len(theirs) > len(items):
            items, accounts = theirs, few
        keys = [item.key for item in items]
        return Incident("brigade" if group else "raid", group, since, keys, accounts, baseline)


def _recently_reported(tx: Transaction) -> Sequence[Row]:
    """The posts whose reports stand, in the order of each one's first report."""
    recent = events.c.key > tx.last(events.c.key) - _EVENTS_READ
    first = (
        sa.select(events.c.post_id, sa.func.min(events.c.key).label("first"))
        .add_columns(sa.func.min(events.c.received).label("received"))
        .where(recent, events.c.kind == Kind.REPORT, COUNTS)
        .group_by(events.c.post_id)
        .subquery()
    )
    return tx.rows(
        sa.select(posts.c.key, posts.c.id, outcomes.c.groups, first.c.received)
        .join_from(first, posts, posts.c.id == first.c.post_id)
        .join(outcomes, outcomes.c.post == posts.c.key)
        .where(outcomes.c.verdict.is_not(False))
        .order_by(first.c.first)
    )


def _turn(inside: Bools) -> tuple[int, float]:
    """Where the run starts in which the share of `inside` rose most surely, and that evidence."""

    def fit(hits: np.ndarray, size: np.ndarray) -> np.ndarray:
        share = np.clip(hits / np.maximum(size, 1), 1e-9, 1 - 1e-9)
        return np.asarray(hits * np.log(share) + (size - hits) * np.log(1 - share))

    edges = np.unique(np.linspace(0, len(inside), 400).astype(np.intp))
    before = np.concatenate([[0], np.cumsum(inside)])[edges]
    hits, size = before - before[:, None], edges - edges[:, None]  # as (start, stop)
    all_hits, all_size = before[-1], edges[-1]
    evidence = fit(hits, size) + fit(all_hits - hits, all_size - size) - fit(all_hits, all_size)
    evidence[(size <= 0) | (hits * all_size <= all_hits * size)] = 0
    return int(edges[evidence.max(axis=1).argmax()]), float(evidence.max())
