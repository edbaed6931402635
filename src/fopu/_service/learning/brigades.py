"""Find a brigade's posts and accounts.

The model and the audit can tell that a group's reports are off, but not which, and less so once
the model has learned them. So find the moment when reports turned to the group, and ask the version
from before it which of the posts reported since are harmless.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from fopu._base.arrays import Bools
from fopu._service.learning.items import Item, read_items
from fopu._service.learning.shelf import Shelf
from fopu._service.storage import versions
from fopu._service.storage.database import Database, Row
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import events, muted, outcomes, posts
from fopu._service.storage.standing import Kind

FEWEST_POSTS = 15
_EVENTS_READ = 20_000
_POSTS_SCORED = 3_000
_EVIDENCE_OF_A_TURN = 12.0  # in log-likelihood; chance alone gives about 5
_MORE_OFTEN_HARMLESS = 0.25  # than other reported posts
_REPEATED = 3  # an account with this many of a brigade's reports is taken to be part of it


class Finding(NamedTuple):
    group: str | None
    since: float
    posts: list[int]
    accounts: dict[str, int]
    baseline: int | None = None


class Brigades:
    def __init__(self, database: Database, shelf: Shelf) -> None:
        self._database, self._shelf = database, shelf
        with database.read() as connection:
            self._reported = _recently_reported(connection)

    def new(
        self, suspected: Collection[str], handled: dict[str | None, float]
    ) -> Iterator[Finding]:
        """`suspected` groups need no further proof. Reports before `handled` have been seen to."""
        sizes = Counter(name for post in self._reported for name in post.groups)
        for group in (name for name, size in sizes.items() if size >= FEWEST_POSTS):
            inside = np.array([group in post.groups for post in self._reported])
            at, evidence = _turn(inside)
            if evidence < _EVIDENCE_OF_A_TURN:
                if group not in suspected:
                    continue
                at = 0
            since = self._reported[at].received
            later = [it for it in self._reported[at:] if it.received > handled.get(group, 0)]
            own = [post for post in later if group in post.groups]
            if len(own) < FEWEST_POSTS:
                continue
            baseline = self._version_before(since)
            harmless = self._harmless(own, baseline)
            others = [post for post in later if group not in post.groups][-len(own) :]
            usual = (len(self._harmless(others, baseline)) + 1) / (len(others) + 3)
            unusual = len(harmless) / min(len(own), _POSTS_SCORED) > usual + _MORE_OFTEN_HARMLESS
            finding = _finding(group, own[0].received, harmless, baseline)
            if (unusual or group in suspected) and len(finding.posts) >= FEWEST_POSTS:
                yield finding

    def again(self, known: Incident) -> Finding:
        """An open incident as it stands now."""
        assert known.baseline is not None
        group, since = known.group_name, known.since
        own = [post for post in self._reported if group in post.groups and post.received >= since]
        return _finding(group, since, self._harmless(own, known.baseline), known.baseline)

    def _version_before(self, moment: float) -> int:
        with self._database.read() as connection:
            kept = versions.kept(connection)
        return next((it for it in kept if it.created < moment and not it.held), kept[-1]).number

    def _harmless(self, reported: Sequence[Row], baseline: int) -> list[Item]:
        keys = [post.key for post in reported[-_POSTS_SCORED:]]
        with self._database.read() as connection:
            items = read_items(connection, posts.c.key.in_(keys))
        if not items:
            return []
        flagged = self._shelf.version(baseline).assess([item.text for item in items]).flagged
        return [item for item in compress(items, ~flagged) if item.standing.verdict is None]


def _recently_reported(connection: sa.Connection) -> Sequence[Row]:
    """The posts whose reports stand, in the order of each one's first report."""
    newest = connection.scalar(sa.select(sa.func.max(events.c.key))) or 0
    first = (
        sa.select(events.c.post_id, sa.func.min(events.c.key).label("first"))
        .add_columns(sa.func.min(events.c.received).label("received"))
        .where(events.c.key > newest - _EVENTS_READ, events.c.kind == Kind.REPORT.value)
        .where(events.c.counted, events.c.token.not_in(sa.select(muted)))
        .group_by(events.c.post_id)
        .subquery()
    )
    return connection.execute(
        sa.select(posts.c.key, outcomes.c.groups, first.c.received)
        .join_from(first, posts, posts.c.id == first.c.post_id)
        .join(outcomes, outcomes.c.post == posts.c.key)
        .where(outcomes.c.verdict.is_not(False))
        .order_by(first.c.first)
    ).all()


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


def _finding(group: str | None, since: float, items: list[Item], baseline: int) -> Finding:
    """Where a few accounts made most of the reports, the others are taken to be honest."""
    accounts = Counter(account for item in items for account in item.standing.reports)
    few = {account: count for account, count in accounts.items() if count >= _REPEATED}
    theirs = [item for item in items if not few.keys().isdisjoint(item.standing.reports)]
    if 2 * len(theirs) > len(items):
        return Finding(group, since, [item.key for item in theirs], few, baseline)
    return Finding(group, since, [item.key for item in items], dict(accounts), baseline)
