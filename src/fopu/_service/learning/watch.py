"""Open an incident for each brigade, raid and flood, keep it up to date, and end it."""

import logging
import time

import sqlalchemy as sa

from fopu._models import crowds
from fopu._models.moderator import Moderator
from fopu._service.learning.brigades import FEWEST_POSTS, Brigades, Finding
from fopu._service.learning.floods import Floods
from fopu._service.learning.shelf import Shelf
from fopu._service.settings import DAY
from fopu._service.storage import incidents, schema, window
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.incidents import Incident, Kind
from fopu._service.storage.retraction import ask_to_relearn
from fopu._service.storage.schema import outcomes

logger = logging.getLogger("fopu")

_QUIET_SECONDS = 7 * DAY  # for which a flood that moderators let pass raises no new alarm


def look(database: Database, shelf: Shelf, learning: Moderator) -> None:
    with database.read() as connection:
        known, audit = incidents.recent(connection), window.latest_audit(connection)
    brigades, floods = Brigades(database, shelf, learning), Floods(database)
    handled: dict[str | None, float] = {}
    for each in reversed(known):
        if each.state == "open":
            _update(database, each, (floods if each.kind == "flood" else brigades).again(each))
        elif each.kind == "flood" and time.time() - (each.handled or 0) < _QUIET_SECONDS:
            floods.again(each)
        if each.kind != "flood":
            handled[each.group_name] = each.handled or float("inf")
    audited = {it["group"] for it in audit.get("notices", ()) if it["kind"] == "brigade"}
    alarmed = {it and it.removesuffix(" (column)") for it in crowds.alarmed_groups(learning)}
    for finding in brigades.new(alarmed | audited, handled):
        _open(database, "brigade" if finding.group else "raid", finding)
    for finding in floods.new():
        _open(database, "flood", finding)


def _open(database: Database, kind: Kind, finding: Finding) -> None:
    facts = finding._asdict()
    facts["group_name"] = facts.pop("group")
    with database.write() as connection:
        connection.execute(schema.incidents.insert().values(kind=kind, state="open", **facts))
    logger.warning("A %s touches %d posts. The console shows them.", kind, len(finding.posts))


def _update(database: Database, known: Incident, now: Finding) -> None:
    """An incident ends by itself once moderators have judged nearly all of it post by post."""
    over = len(now.posts) < FEWEST_POSTS / 3
    if not over and (now.posts, now.accounts) == (known.posts, known.accounts):
        return
    with database.write() as connection:
        if not incidents.recent(connection, key=known.key, state="open"):
            return  # a moderator has just dealt with it
        if not over:
            incidents.amend(connection, known.key, posts=now.posts, accounts=now.accounts)
            return
        dismissed = sa.select(outcomes.c.post).where(among(outcomes.c.post, known.posts))
        unlearn = connection.scalar(dismissed.filter_by(verdict=False).limit(1)) is not None
        state = "recovering" if unlearn else "settled"
        incidents.amend(connection, known.key, state=state, handled=time.time())
        if unlearn:
            ask_to_relearn(connection, known.since)
