"""Brigades, raids and floods. The learner finds them, and moderators deal with them."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from fopu._service.storage import Transaction, retraction, versions
from fopu._service.storage.schema import incidents

Kind = Literal["brigade", "raid", "flood"]
State = Literal["open", "recovering", "settled"]

_MOST_LISTED = 100


@dataclass(frozen=True)
class Incident:
    kind: Kind
    group_name: str | None
    since: float
    posts: list[int]  # their keys
    accounts: dict[str, int]  # how many of those posts each reported
    baseline: int | None = None  # the version from before a brigade, which tells it from abuse
    key: int = 0  # until it is stored
    state: State = "open"
    handled: float | None = None
    remedy: dict[str, Any] | None = None  # its `action`, `actor`, and the `subjects` it changed
    recovered: int | None = None  # the first version that is rid of it

    def misled(self, version: int, created: float) -> bool:
        """Whether that version came between its start and the recovery. A raid teaches none."""
        return self.kind != "raid" and created > self.since and version < (self.recovered or 0)


def recent(tx: Transaction, *, floods: bool = True, **equal: object) -> list[Incident]:
    """Newest first."""
    listing = incidents.select().filter_by(**equal).order_by(incidents.c.key.desc())
    listing = listing if floods else listing.where(incidents.c.kind != "flood")
    found = [Incident(**row._asdict()) for row in tx.rows(listing.limit(_MOST_LISTED))]
    if not any(each.recovered for each in found):
        return found
    # An admin may have pinned a version that learned it, or the guard held the clean one back.
    for served in versions.lineage(tx, versions.served_number(tx)):
        if served.origin != "rollback":
            break
    return [
        replace(it, state="recovering") if it.misled(served.number, served.created) else it
        for it in found
    ]


def add(tx: Transaction, incident: Incident) -> None:
    tx.insert(incidents, {name: it for name, it in asdict(incident).items() if name != "key"})


def amend(tx: Transaction, key: int, **changes: Any) -> None:
    tx.update(incidents, incidents.c.key == key, **changes)


def close(tx: Transaction, incident: Incident, *, unlearn: bool, **changes: Any) -> None:
    state = "recovering" if unlearn else "settled"
    amend(tx, incident.key, state=state, handled=time.time(), **changes)
    if unlearn:
        retraction.ask_to_relearn(tx, incident.since)


def note_recovery(tx: Transaction, version: int) -> None:
    tx.update(incidents, incidents.c.state == "recovering", state="settled", recovered=version)
