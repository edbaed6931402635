"""Open an incident for each brigade, raid and flood, keep it up to date, and end it."""

import logging
import math
import time

from fopu._models import crowds
from fopu._models.moderator import Moderator
from fopu._service.learning.brigades import FEWEST_POSTS, Brigades
from fopu._service.learning.floods import Floods
from fopu._service.learning.shelf import Shelf
from fopu._service.settings import DAY
from fopu._service.storage import Database, among, incidents, versions
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import outcomes

logger = logging.getLogger("fopu")

_QUIET_SECONDS = 7 * DAY  # for which a flood that moderators let pass raises no new alarm


def look(shelf: Shelf, learning: Moderator) -> None:
    database = shelf.database
    with database.read() as tx:
        known, audit = incidents.recent(tx)[::-1], versions.latest_audit(tx)
    brigades, floods = Brigades(shelf, learning), Floods(database)
    for each in known:
        if each.state == "open":
            _update(database, each, (floods if each.kind == "flood" else brigades).again(each))
        elif each.kind == "flood" and time.time() - (each.handled or 0) < _QUIET_SECONDS:
            floods.again(each)
    handled = {it.group_name: it.handled or math.inf for it in known if it.kind != "flood"}
    audited = {it["group"] for it in audit.get("notices", ()) if it["kind"] == "brigade"}
    alarmed = {it and it.removesuffix(" (column)") for it in crowds.alarmed_groups(learning)}
    for new in [*brigades.new(alarmed | audited, handled), *floods.new()]:
        if (size := len(new.posts)) >= FEWEST_POSTS:
            with database.write() as tx:
                incidents.add(tx, new)
            logger.warning("A %s touches %d posts. The console shows them.", new.kind, size)


def _update(database: Database, known: Incident, now: Incident) -> None:
    """An incident ends by itself once moderators have judged nearly all of it post by post."""
    over = len(now.posts) < FEWEST_POSTS / 3
    if not over and (now.posts, now.accounts) == (known.posts, known.accounts):
        return
    with database.write() as tx:
        if not incidents.recent(tx, key=known.key, state="open"):
            return  # a moderator has just dealt with it
        if over:
            verdicts = tx.find(outcomes.c.verdict, among(outcomes.c.post, known.posts))
            incidents.close(tx, known, unlearn=False in verdicts)
        else:
            incidents.amend(tx, known.key, posts=now.posts, accounts=now.accounts)
