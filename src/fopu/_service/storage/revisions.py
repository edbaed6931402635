"""Edits. Each text of a post is a row of its own, with its own score, reports and verdict.

So an insult cannot hide behind the dismissal of what it replaced, and an apology is not blamed
for the insult that was reported before it. The first text has the post's id.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from fopu._service.events import CONTEXT, Edit, Event, Post, Report, Verdict
from fopu._service.storage import Transaction, among
from fopu._service.storage.schema import events, outcomes, posts
from fopu._service.storage.standing import Kind, event_row, no_later, standings

INHERITED = ("group_name", *CONTEXT)


class Revision(NamedTuple):
    id: str
    since: float


def of_edited(tx: Transaction, ids: Collection[str]) -> dict[str, list[Revision]]:
    """The texts of those of these posts that were edited, oldest first."""
    edits = sa.select(*posts.c["original", "id", "published"]).where(among(posts.c.original, ids))
    found: defaultdict[str, list[Revision]] = defaultdict(list)
    for post, *edit in tx.execute(edits.order_by(posts.c.published, posts.c.key)):
        found[post].append(Revision(*edit))
    return {post: [Revision(post, -math.inf), *later] for post, later in found.items()}


def add(tx: Transaction, edit: Edit, now: float) -> bool:
    """Store an edit, unless it is known or changes nothing."""
    at, text = no_later(edit.at, now), edit.text.encode()
    known = of_edited(tx, [edit.id]).get(edit.id, [Revision(edit.id, -math.inf)])
    before = _shown_at(known, at)
    same = [before, *(each.id for each in known if each.since == at)]
    if tx.find(posts.c.key, among(posts.c.id, same), posts.c.text == text):
        return False
    first = tx.execute(sa.select(*posts.c[INHERITED]).filter_by(id=edit.id)).first()
    name = f"{edit.id[:200]}#edit-{secrets.token_hex(6)}"
    row = {"id": name, "original": edit.id, "received": now, "published": at, "text": text}
    tx.insert(posts, row | (first._asdict() if first else {}))
    replaced = [before, name] if known[-1].since > at else [before]
    tx.insert(events, *(event_row(each, Kind.REPLACE, now, token=name) for each in replaced))
    # Reports of this text may have overtaken it.
    reports = events.c.post_id == before, events.c.kind == Kind.REPORT
    tx.update(events, *reports, events.c.happened >= at, post_id=name)
    return True


def addressed(tx: Transaction, batch: Sequence[Event], now: float) -> Sequence[Event]:
    """The batch, with news of an edited post under the id of the text that it concerns."""
    ids = {it.id for it in batch if isinstance(it, (Report, Verdict))}
    ids.update(it.id for it in batch if isinstance(it, Post) and it.hidden)
    if not (edited := of_edited(tx, ids)):
        return batch
    accused = _accused(tx, [each.id for texts in edited.values() for each in texts])
    accused.update(
        _shown_at(edited[it.id], no_later(it.at, now))
        for it in batch
        if isinstance(it, Report) and it.id in edited and not it.automated
    )

    def readdressed(event: Event) -> Event:
        if not isinstance(event, Post | Report | Verdict) or event.id not in edited:
            return event
        texts, at = edited[event.id], now if isinstance(event, Post) else no_later(event.at, now)
        if isinstance(event, Verdict):
            # Authors often clean a post up before it is judged.
            texts = [it for it in texts if it.id in accused and it.since <= at] or texts
        return event.model_copy(update={"id": _shown_at(texts, at)})

    return list(map(readdressed, batch))


def _shown_at(texts: Sequence[Revision], moment: float) -> str:
    return next(each.id for each in reversed(texts) if each.since <= moment)


def _accused(tx: Transaction, ids: Collection[str]) -> set[str]:
    """Those that were reported, or flagged when they came."""
    flagged = outcomes.c.post == posts.c.key, outcomes.c.flagged
    reported = {post for post, said in standings(tx, ids).items() if said.reported}
    return reported.union(tx.find(posts.c.id, among(posts.c.id, ids), *flagged))
