"""A stored post as a list shows it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from fopu._models.policy import Cause, Outcome
from fopu._service.storage import Transaction, among, queues
from fopu._service.storage.schema import claims, outcomes, posts
from fopu._service.storage.standing import standings
from fopu._text import Texts
from fopu._text.markup import visible

_EXCERPT = 500


class Case(BaseModel):
    id: str = Field(description="What a verdict names. An edit has an id of its own.")
    post: str = Field(description="The platform's id of the post.")
    text: str
    excerpt: str = Field(description="The start of the author's own words, without markup.")
    at: datetime = Field(description="When it was written, or else when it came.")
    received: datetime
    author: str | None
    thread: str | None
    parent: str | None
    url: str | None = Field(description="As it was sent. Make a link only of http and https.")
    replaced: bool = Field(description="The post has been edited since.")
    version: int | None = Field(description="That gave the score. Null until the post is scored.")
    score: float | None
    flagged: bool
    groups: list[str]
    outcome: Outcome
    cause: Cause
    detail: str | None
    reported: bool
    reports: dict[str, int] = Field(description="How many there are for each reason.")
    reporters: list[str]
    verdict: bool | None
    held_by: str | None = Field(description="The moderator who is looking at it.")


def read_cases(tx: Transaction, keys: Sequence[int]) -> list[Case]:
    """In the order of `keys`, less any that has been erased."""
    listing = (
        sa.select(
            *posts.c["key", "id", "text", "received", "author", "thread", "parent", "url"],
            sa.func.coalesce(posts.c.original, posts.c.id).label("post"),
            sa.func.coalesce(posts.c.published, posts.c.received).label("at"),
            *(outcomes.c[f"served_{it}"].label(it) for it in ("version", "score", "flagged")),
            *outcomes.c["groups", "outcome", "cause", "detail"],
            claims.c.moderator.label("held_by"),
        )
        .outerjoin_from(posts, outcomes, outcomes.c.post == posts.c.key)
        .outerjoin(claims, (claims.c.post == posts.c.key) & queues.live_claims())
        .where(among(posts.c.key, keys), posts.c.text.is_not(None))
    )
    rows = {row.key: row._asdict() for row in tx.rows(listing)}
    now = standings(tx, [row["id"] for row in rows.values()])
    starts = excerpts({key: row["text"].decode() for key, row in rows.items()})
    for key, row in rows.items():
        said, row["excerpt"] = now[row["id"]], starts[key]
        row |= {"reported": said.reported, "verdict": said.verdict, "replaced": said.replaced}
        row |= {"reports": Counter(said.reports.values()), "reporters": list(said.reports)}
        if row["score"] is None:
            row |= {"flagged": False, "groups": [], "outcome": "allow", "cause": "score"}
    return [Case(**rows[key]) for key in keys if key in rows]


def excerpts(texts: Mapping[Any, str]) -> dict[Any, str]:
    own = zip(texts, visible(Texts.of(texts.values()), "auto").own.strings(), strict=True)
    return {post: (words.strip() or texts[post])[:_EXCERPT] for post, words in own}
