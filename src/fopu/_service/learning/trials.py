"""Put versions before the guard, on posts that they have not learned.

Those are the posts still waiting for reports. Where too few wait, the trial is provisional: it
is made up with the last posts learned, and repeated once enough new ones have come.
"""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._service.learning import guard
from fopu._service.learning.items import Item, read_items
from fopu._service.learning.shelf import Shelf
from fopu._service.storage import incidents, schema, versions
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.schema import outcomes, posts, progress

logger = logging.getLogger("fopu")

_POSTS_COMPARED = 5_000
_ENOUGH_POSTS, _ENOUGH_REPORTS = 500, 30
_CHOSEN_BY_AN_ADMIN = ("blank", "imported", "rollback", "guided")


class Trials:
    def __init__(self, database: Database, shelf: Shelf) -> None:
        self._database, self._shelf = database, shelf

    def of_new(self, model: Moderator) -> guard.Trial:
        with self._database.read() as connection:
            cursor = connection.execute(sa.select(progress.c.post_cursor)).scalar_one()
            served = versions.served_number(connection)
        return self._try(model, served, cursor)

    def follow_up(self, write: Callable[[], AbstractContextManager[sa.Connection]]) -> None:
        """Try a version again once there is new evidence, against the last version that passed."""
        with self._database.read() as connection:
            kept, crowds = versions.kept(connection)[::-1], _open_crowds(connection)
            undone = [it for it in incidents.of_reports(connection) if it.handled]
        standing, fallen = kept[0].number, set()
        for version in kept:
            held, trial = version.held, version.trial or {}
            # A brigade is found only after it has begun, and so after some versions have passed.
            due = not held and any(
                each.since < version.created and each.key not in trial.get("brigades", ())
                for each in crowds
            )
            if not (due or trial.get("unseen")):
                with self._database.read() as connection:
                    due = trial.get("against") in fallen or _enough_after(
                        connection, version.post_cursor
                    )
            if due and version.origin != "blank":
                held = self._try_again(version, standing, write)
            elif any(it.since < trial.get("at", 0) < (it.handled or 0) for it in undone):
                # Its figures count reports that are gone. What it learned from them is not.
                held = self._try_again(version, standing, write, held)
            if held and not version.held:
                fallen.add(version.number)
            standing = standing if held else version.number

    def _try_again(
        self,
        version: versions.Version,
        against: int,
        write: Callable[[], AbstractContextManager[sa.Connection]],
        held_anyway: str | None = None,
    ) -> str | None:
        held, figures = self._try(self._shelf.version(version.number), against, version.post_cursor)
        held = held_anyway or held
        if version.origin in _CHOSEN_BY_AN_ADMIN:
            held = None
        with write() as connection:
            record = schema.versions.update().filter_by(number=version.number)
            connection.execute(record.values(held=held, trial=figures))
        if held and not version.held:
            logger.warning("Version %d is held back after all. %s", version.number, held)
        return held

    def _try(self, model: Moderator, against: int, cursor: int) -> guard.Trial:
        began = time.time()
        with self._database.read() as connection:
            unseen = _enough_after(connection, cursor)
            crowds = _open_crowds(connection)
            # The model fends off a raid by itself, and what it learns during one is real abuse.
            keys = [key for it in crowds if it.kind == "brigade" for key in it.posts]
            brigaded = read_items(connection, among(posts.c.key, keys[-_POSTS_COMPARED:]))
            items = _posts(connection, cursor, unseen, {key for it in crowds for key in it.posts})
        new, old = (self._shelf.at_thresholds(it) for it in (model, self._shelf.version(against)))
        objection, figures = guard.examine(new, old, items)
        objection = objection or guard.believes_a_brigade(new, brigaded)
        terms = {"unseen": unseen, "against": against, "brigades": [it.key for it in crowds]}
        return guard.Trial(objection, figures and figures | terms | {"at": began})


def _enough_after(connection: sa.Connection, cursor: int) -> bool:
    later = outcomes.c.post > cursor
    first = sa.select(outcomes.c.reported).where(later).limit(_POSTS_COMPARED)
    reported = connection.scalars(first).all()
    enough = len(reported) >= _ENOUGH_POSTS and sum(reported) >= _ENOUGH_REPORTS
    return enough or len(reported) == _POSTS_COMPARED


def _open_crowds(connection: sa.Connection) -> list[incidents.Incident]:
    return incidents.of_reports(connection, state="open")


def _posts(connection: sa.Connection, cursor: int, unseen: bool, suspect: set[int]) -> list[Item]:
    """Those right after `cursor`, which have had the longest to be reported, come first."""
    later = sa.select(outcomes.c.post).where(outcomes.c.post > cursor).order_by(outcomes.c.post)
    items = read_items(connection, posts.c.key.in_(later.limit(_POSTS_COMPARED).correlate(None)))
    if not unseen:
        first = cursor - _POSTS_COMPARED + len(items) + 1
        items += read_items(connection, posts.c.key.between(first, cursor))[::-1]
    # A version gets no credit for flagging what a crowd reported.
    return [
        item._replace(standing=replace(item.standing, reports={})) if item.key in suspect else item
        for item in items
    ]
