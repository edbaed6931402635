"""Brigades, raids and floods. The learner finds them, and moderators deal with them."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import sqlalchemy as sa

from fopu._service.storage import versions
from fopu._service.storage.schema import incidents

Kind = Literal["brigade", "raid", "flood"]
State = Literal["open", "recovering", "settled"]

_MOST_LISTED = 100


@dataclass(frozen=True, slots=True)
class Incident:
    key: int
    kind: Kind
    group_name: str | None
    state: State
    since: float
    posts: list[int]  # their keys
    accounts: dict[str, int]  # how many of those posts each reported
    baseline: int | None  # the version from before a brigade, which tells its posts from abuse
    handled: float | None
    remedy: dict[str, Any] | None  # the `action`, its `actor`, and the `subjects` that it changed
    recovered: int | None  # the first version that is rid of it

    def misled(self, version: int, created: float) -> bool:
        """Whether that version came between its start and the recovery. A raid teaches none."""
        return self.kind != "raid" and created > self.since and version < (self.recovered or 0)


def recent(
    connection: sa.Connection, *chosen: sa.ColumnElement[bool], **equal: object
) -> list[Incident]:
    """Newest first."""
    listing = incidents.select().where(*chosen).filter_by(**equal).order_by(incidents.c.key.desc())
    found = [Incident(**row._asdict()) for row in connection.execute(listing.limit(_MOST_LISTED))]
    if not any(each.recovered for each in found):
        return found
    # An admin may have pinned a version that learned it, or the guard held the clean one back.
    served = versions.get(connection, versions.served_number(connection))
    while served.origin == "rollback" and served.parent:
        try:
            served = versions.get(connection, served.parent)
        except versions.NoSuchVersionError:
            break
    return [
        replace(it, state="recovering") if it.misled(served.number, served.created) else it
        for it in found
    ]


def of_reports(connection: sa.Connection, **equal: object) -> list[Incident]:
    """The brigades and the raids."""
    return recent(connection, incidents.c.kind != "flood", **equal)


def unsettled(connection: sa.Connection) -> list[Incident]:
    return [each for each in recent(connection) if each.state != "settled"]


def amend(connection: sa.Connection, key: int, **changes: Any) -> None:
    connection.execute(incidents.update().filter_by(key=key).values(changes))


def note_recovery(connection: sa.Connection, version: int) -> None:
    recovering = incidents.update().filter_by(state="recovering")
    connection.execute(recovering.values(state="settled", recovered=version))
