"""How a post stands, worked out from its events in whatever order they came."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from fopu._models.reasons import OTHER
from fopu._service.storage import Transaction, among
from fopu._service.storage.schema import events, muted


class Kind(StrEnum):
    REPORT = "report"
    UPHOLD = "uphold"
    DISMISS = "dismiss"
    WITHDRAW = "withdraw"
    HIDE = "hide"
    REPLACE = "replace"  # by an edit
    DELETE = "delete"
    DELETE_AUTHOR = "delete_author"
    BLANK = "blank"  # its token is the hash by which a model knows the text that was erased
    ERASED = "erased"  # all that is left of a deleted post in the end


VERDICTS = Kind.UPHOLD, Kind.DISMISS
COUNTS = (events.c.counted != sa.false()) & ~sa.exists().where(muted.c.account == events.c.token)
_HISTORY = sa.select(*events.c["post_id", "kind", "token", "reason", "happened"]).where(COUNTS)


@dataclass(slots=True)
class Standing:
    reports: dict[str, str] = field(default_factory=dict)  # each reporter's reason, oldest first
    verdicts: dict[str | None, bool] = field(default_factory=dict)  # by reason; None for the whole
    hidden: bool = False
    replaced: bool = False
    judged_at: float = field(default=0.0, compare=False)

    @property
    def reported(self) -> bool:
        return bool(self.reports)

    @property
    def is_draft(self) -> bool:
        """It was edited away undisputed. Were it learned, its post would count twice."""
        return self.replaced and not (self.reports or self.verdicts or self.hidden)

    @property
    def verdict(self) -> bool | None:
        """Upheld if any reason is. Dismissed if the whole post is, or all it was reported for."""
        if any(self.verdicts.values()):
            return True
        covered = None in self.verdicts or self.verdicts.keys() >= set(self.reports.values())
        return False if self.verdicts and covered else None

    def rule(self, reason: str | None, upheld: bool, at: float) -> None:
        """A verdict on the whole post replaces all earlier ones."""
        if reason is None:
            self.verdicts.clear()
        self.verdicts[reason], self.judged_at = upheld, max(at, self.judged_at)

    def says(self, reason: str | None, upheld: bool) -> bool:
        """Whether such a verdict would change nothing."""
        if reason is None:
            return self.verdicts == {None: upheld}
        return self.verdicts.get(reason) == upheld


def standings(tx: Transaction, ids: Collection[str]) -> defaultdict[str, Standing]:
    found: defaultdict[str, Standing] = defaultdict(Standing)
    history = _HISTORY.where(among(events.c.post_id, ids)).order_by(events.c.happened, events.c.key)
    for post_id, kind, token, reason, happened in tx.rows(history) if ids else ():
        standing = found[post_id]
        if kind == Kind.REPORT:
            standing.reports[token] = reason or OTHER
        elif kind == Kind.HIDE:
            standing.hidden = True
        elif kind == Kind.REPLACE:
            standing.replaced = True
        elif kind == Kind.WITHDRAW:
            standing.verdicts, standing.judged_at = {}, happened
        elif kind in VERDICTS:
            standing.rule(reason, kind == Kind.UPHOLD, happened)
    return found


def event_row(post_id: str, kind: Kind, now: float, **more: object) -> dict[str, Any]:
    identity = {"post_id": post_id, "kind": kind.value, "token": ""}
    return identity | {"reason": None, "received": now, "happened": now, "counted": True} | more


def no_later(at: datetime | None, now: float) -> float:
    return now if at is None else min(at.timestamp(), now)
