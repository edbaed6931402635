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
from fopu._service.learning.items import read_items
from fopu._service.learning.shelf import Shelf
from fopu._service.storage import Transaction, incidents, versions
from fopu._service.storage.schema import outcomes

logger = logging.getLogger("fopu")

_POSTS_COMPARED = 5_000
_ENOUGH_POSTS, _ENOUGH_REPORTS = 500, 30
_CHOSEN_BY_AN_ADMIN = ("blank", "imported", "rollback", "guided")


def of_new(shelf: Shelf, model: Moderator) -> guard.Trial:
    with shelf.database.read() as tx:
        served, cursor = versions.served_number(tx), tx.progress.post_cursor
    return _try(shelf, model, served, cursor)


def follow_up(shelf: Shelf, write: Callable[[], AbstractContextManager[Transaction]]) -> None:
    """Try a version again once there is new evidence, against the last version that passed."""
    with shelf.database.read() as tx:
        kept, crowds = versions.kept(tx)[::-1], incidents.recent(tx, floods=False)
        provisional = [it for it in kept if not (it.trial or {}).get("unseen")]
        ripe = {it.number: _after(tx, it.post_cursor)[1] for it in provisional}
    standing, fallen = kept[0].number, set()
    for version in kept:
        number, held, trial = version.number, version.held, version.trial or {}
        # A brigade is found only after it has begun, and so after some versions have passed.
        begun = {it.key for it in crowds if it.state == "open" and it.since < version.created}
        due = not held and not begun.issubset(trial.get("brigades", ()))
        due |= number in ripe and (ripe[number] or trial.get("against") in fallen)
        due &= version.origin != "blank"
        # Its figures may count reports that are gone. What it learned from them is not gone.
        if due or any(it.since < trial.get("at", 0) < (it.handled or 0) for it in crowds):
            objection, figures = _try(shelf, shelf.version(number), standing, version.post_cursor)
            held = objection if due else held or objection
            held = None if version.origin in _CHOSEN_BY_AN_ADMIN else held
            with write() as tx:
                versions.amend(tx, number, held=held, trial=figures)
        if held and not version.held:
            logger.warning("Version %d is held back after all. %s", number, held)
            fallen.add(number)
        standing = standing if held else number


def _try(shelf: Shelf, model: Moderator, against: int, cursor: int) -> guard.Trial:
    began = time.time()
    with shelf.database.read() as tx:
        crowds = incidents.recent(tx, floods=False, state="open")
        # The model fends off a raid by itself, and what it learns during one is real abuse.
        keys = [key for it in crowds if it.kind == "brigade" for key in it.posts]
        brigaded = read_items(tx, keys[-_POSTS_COMPARED:])
        # Those right after the cursor have had the longest to be reported, and so come first.
        later, unseen = _after(tx, cursor)
        learned = () if unseen else range(cursor, cursor - _POSTS_COMPARED + len(later), -1)
        items = read_items(tx, later) + read_items(tx, learned)[::-1]
    suspect = {key for it in crowds for key in it.posts}  # flagging these earns no credit
    items = [
        item._replace(standing=replace(item.standing, reports={})) if item.key in suspect else item
        for item in items
    ]
    new, old = shelf.at_thresholds(model), shelf.at_thresholds(shelf.version(against))
    objection, figures = guard.examine(new, old, items)
    terms = {"unseen": unseen, "against": against, "brigades": [it.key for it in crowds]}
    objection = objection or guard.believes_a_brigade(new, brigaded)
    return guard.Trial(objection, figures and figures | terms | {"at": began})


def _after(tx: Transaction, cursor: int) -> tuple[list[int], bool]:
    """The keys of the next posts, and whether they are enough for a trial."""
    later = sa.select(outcomes.c.post, outcomes.c.reported).where(outcomes.c.post > cursor)
    reported = dict(tx.execute(later.order_by(outcomes.c.post).limit(_POSTS_COMPARED)).all())
    enough = len(reported) >= _ENOUGH_POSTS and sum(reported.values()) >= _ENOUGH_REPORTS
    return list(reported), enough or len(reported) == _POSTS_COMPARED
