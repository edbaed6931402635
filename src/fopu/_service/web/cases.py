"""A stored post as a moderator is shown it."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel, Field

from fopu._models.moderator import Moderator
from fopu._models.policy import Cause, Outcome
from fopu._service.storage import queues
from fopu._service.storage.schema import claims, outcomes, posts
from fopu._service.storage.standing import standings
from fopu._service.web.native import Word, strongest_words
from fopu._text import Texts
from fopu._text.markup import visible


class Case(BaseModel):
    id: str
    text: str
    score: float = Field(description="This and the outcome are what the post got when it came.")
    flagged: bool
    reported: bool
    groups: list[str]
    received: datetime
    outcome: Outcome
    cause: Cause
    detail: str | None
    reports: dict[str, int] = Field(description="How many there are for each reason.")
    reporters: list[str]
    verdict: bool | None
    held_by: str | None = Field(description="The moderator who is looking at it.")


class Passage(BaseModel):
    text: str = Field(description="As a reader sees it, without markup.")
    words: list[Word]


class OpenedCase(Case):
    own: Passage
    quote: Passage | None


def read_cases(connection: sa.Connection, keys: Sequence[int]) -> list[Case]:
    """In the order of `keys`, less any that has been erased."""
    listing = (
        sa.select(posts, outcomes, claims.c.moderator.label("held_by"))
        .join_from(posts, outcomes, outcomes.c.post == posts.c.key)
        .outerjoin(claims, (claims.c.post == posts.c.key) & queues.live_claims())
        .where(posts.c.key.in_(keys), posts.c.text.is_not(None))
    )
    rows = {row.key: row._asdict() for row in connection.execute(listing)}
    now = standings(connection, [row["id"] for row in rows.values()])
    for row in rows.values():
        said = now[row["id"]]
        row |= {"reported": said.reported, "verdict": said.verdict}
        row |= {"reports": Counter(said.reports.values()), "reporters": list(said.reports)}
    return [Case(**rows[key]) for key in keys if key in rows]


def opened(case: Case, model: Moderator) -> OpenedCase:
    """With its quote set apart, and the words that raise its score."""
    reason = case.detail if case.cause == "score" and case.detail in model.reasons else None

    def passage(text: str) -> Passage:
        return Passage(text=text, words=strongest_words(model, text, reason))

    seen = visible(Texts.of(case.text), "auto")
    own, quote = seen.own.string(0).strip(), "".join(seen.quotes.strings())
    apart = passage(quote) if quote and quote != own else None
    return OpenedCase(**dict(case), own=passage(own), quote=apart)
