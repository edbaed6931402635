"""The review queues. They hold open cases only, so their size does not grow with the posts'."""

import hashlib
import time
import zlib
from collections.abc import Iterator
from enum import StrEnum

import sqlalchemy as sa

from fopu._models.policy import fingerprints
from fopu._models.reasons import reason_name
from fopu._service.settings import MINUTE
from fopu._service.storage import Condition, Row, Select, Transaction, among
from fopu._service.storage.schema import cases, claims, events, outcomes, posts, tags
from fopu._service.storage.standing import Standing, standings

CLAIM_SECONDS = 2 * MINUTE
_MOST_TAGS = 100

# The posts that have a case or may need one. Most are clean, and nobody has said a word of them.
_NOTABLE = (
    sa.select(outcomes, posts.c.id, posts.c.text)
    .join(posts, posts.c.key == outcomes.c.post)
    .where(
        (outcomes.c.outcome != "allow")
        | outcomes.c.chance.is_not(None)
        | outcomes.c.picked.is_not(None)
        | sa.exists().where(events.c.post_id == posts.c.id)
        | sa.exists().where(cases.c.post == posts.c.key)
    )
)


class Queue(StrEnum):
    UNREPORTED = "unreported"
    REPORTED = "reported"
    HIDDEN = "hidden"
    SAMPLE = "sample"
    TEACH = "teach"


def update(tx: Transaction, chosen: Condition) -> None:
    """Bring the chosen posts' outcomes and cases in line with the log."""
    if not (rows := tx.rows(_NOTABLE.where(chosen))):
        return
    now, facts, opened = standings(tx, [row.id for row in rows]), {}, {}
    for row in rows:
        said = now[row.id]
        stands = {"reported": said.reported, "verdict": said.verdict, "hidden": said.hidden}
        if any(getattr(row, name) != value for name, value in stands.items()):
            facts[row.post] = stands
        if row.text is not None and said.verdict is None and any(_places(row, said)):
            opened[row.post] = row
    keys, texts = {row.post for row in rows}, [row.text.decode() for row in opened.values()]
    placed, tagged = [], []
    for row, fingerprint in zip(opened.values(), fingerprints(texts), strict=True):
        said = now[row.id]
        for queue, rank in _places(row, said):
            card = _card(row, queue, fingerprint)
            placed.append({"post": row.post, "queue": queue, "rank": rank, "card": card})
        tagged += [{"post": row.post, "kind": it, "name": name} for it, name in _tags(row, said)]
    for table, new in ((cases, placed), (tags, tagged)):
        tx.delete(table, among(table.c.post, keys))
        tx.insert(table, *new)
    tx.update_each(outcomes.c.post, facts)
    tx.delete(claims, among(claims.c.post, keys - opened.keys()))
    tx.delete(outcomes, among(outcomes.c.post, [row.post for row in rows if row.text is None]))


def _places(row: Row, said: Standing) -> Iterator[tuple[Queue, float]]:
    """Each queue that the post belongs in, and its rank there. The lowest comes first."""
    shuffled = zlib.crc32(str(row.post).encode())  # so that any part of the queue is a fair sample
    if row.chance is not None:
        yield Queue.SAMPLE, shuffled
    if row.picked:
        yield Queue.TEACH, row.picked
    if said.reported:
        yield Queue.REPORTED, -row.post
    elif said.hidden:
        yield Queue.HIDDEN, shuffled
    elif row.outcome != "allow" and not said.replaced:
        yield Queue.UNREPORTED, -row.priority


def _card(row: Row, queue: Queue, fingerprint: bytes) -> int:
    """A number that a post shares with its copies. A verdict on them all would spoil a sample."""
    if not fingerprint or queue in (Queue.HIDDEN, Queue.SAMPLE):
        return -int(row.post)
    return int.from_bytes(hashlib.blake2b(fingerprint, digest_size=7).digest())


def _tags(row: Row, said: Standing) -> set[tuple[str, str]]:
    """Its groups, and what it was reported for; or else the one reason that it is flagged for."""
    flagged = {name: score for name, (score, flag) in (row.reason_scores or {}).items() if flag}
    highest = max(flagged, key=flagged.__getitem__, default=None)
    reasons = said.reports.values() or [row.detail if row.detail in flagged else highest]
    return {("group", name) for name in row.groups} | {("reason", it) for it in reasons if it}


def filters(group: str | None, reason: str | None, reporter: str | None) -> Iterator[Condition]:
    """Conditions on the cases. `reporter` is an account's salted id."""
    for kind, name in (("group", group), ("reason", reason and reason_name(reason))):
        if name:
            yield cases.c.post.in_(sa.select(tags.c.post).filter_by(kind=kind, name=name))
    if reporter:
        reported = sa.select(posts.c.key).join(events, events.c.post_id == posts.c.id)
        yield cases.c.post.in_(reported.where(events.c.token == reporter).correlate(None))


def members(queue: Queue, *chosen: Condition) -> Select:
    """The `post` and `rank` of each case, in order."""
    listing = sa.select(*cases.c["post", "rank"]).where(cases.c.queue == queue, *chosen)
    return listing.order_by(cases.c.rank, cases.c.post)


def sizes(tx: Transaction, *chosen: Condition) -> dict[Queue, int]:
    counting = sa.select(cases.c.queue, sa.func.count()).where(*chosen).group_by(cases.c.queue)
    return dict.fromkeys(Queue, 0) | dict(tx.execute(counting).all())


def tag_names(tx: Transaction, kind: str) -> list[str]:
    """Found by leaps through the index, since a name may be on any number of cases."""
    names, first = [""], sa.select(tags.c.name).filter_by(kind=kind).order_by(tags.c.name).limit(1)
    while len(names) <= _MOST_TAGS and (name := tx.scalar(first.where(tags.c.name > names[-1]))):
        names.append(name)
    return names[1:]


def on_cards_of(keys: sa.Select[int]) -> Condition:
    """The cases that are these posts, or copies of them."""
    other = cases.alias()
    return cases.c.card.in_(sa.select(other.c.card).where(other.c.post.in_(keys)))


def live_claims() -> Condition:
    """One that ends too far ahead was made while the clock was wrong."""
    now = time.time()
    return claims.c.until.between(now, now + 2 * CLAIM_SECONDS)


def release(tx: Transaction, seat: str) -> None:
    tx.delete(claims, (claims.c.seat == seat) | ~live_claims())


def claim(tx: Transaction, wanted: Select, seat: str) -> int | None:
    """Hold the first of the `wanted` cards that nobody holds, in place of the seat's last."""
    release(tx, seat)
    post: int | None = tx.scalar(wanted.where(~on_cards_of(sa.select(claims.c.post))).limit(1))
    if post is not None:
        until = time.time() + CLAIM_SECONDS
        tx.insert(claims, {"post": post, "seat": seat, "moderator": tx.actor, "until": until})
    return post
