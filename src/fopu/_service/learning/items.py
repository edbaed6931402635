"""A stored post with all that is known of it, in the form in which a model learns it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from fopu._models.categories import MOST_REASONS
from fopu._models.moderator import Moderator
from fopu._models.reasons import OTHER
from fopu._models.reports import Reports
from fopu._models.views import parts_of
from fopu._service.storage import Transaction, among
from fopu._service.storage.schema import outcomes, posts
from fopu._service.storage.standing import Standing, standings
from fopu._text import Texts

# The model holds a limited number of groups, and a client may send any number of names.
_MOST_GROUPS = 100
_NO_NEWS = Standing()


class Item(NamedTuple):
    key: int
    id: str
    text: str
    group: str | None
    standing: Standing
    chance: float | None = None  # of being drawn for review, if it was
    picked: int | None = None  # not None if it was ever in the queue for teaching


def read_items(tx: Transaction, keys: Iterable[int]) -> list[Item]:
    """Those of these posts that still have their text, oldest first."""
    rows = tx.rows(
        sa.select(*posts.c["key", "id", "text", "group_name"], *outcomes.c["chance", "picked"])
        .outerjoin(outcomes, outcomes.c.post == posts.c.key)
        .where(among(posts.c.key, keys), posts.c.text.is_not(None))
        .order_by(posts.c.key)
    )
    now = standings(tx, [row[1] for row in rows])
    return [
        Item(key, post, text.decode(), group, now.get(post, _NO_NEWS), chance, picked)
        for key, post, text, group, chance, picked in rows
    ]


def arguments(model: Moderator, items: Sequence[Item]) -> dict[str, Any]:
    """Those of `Moderator.learn` and `Moderator.correct`."""
    whole = [it.standing.verdict if None in it.standing.verdicts else None for it in items]
    return {
        "texts": [item.text for item in items],
        "ids": [item.id for item in items],
        "reports": _reports(model, items),
        "hidden": [item.standing.hidden for item in items],
        "verdicts": whole,
        "review_chances": [item.chance for item in items],
        "groups": _groups(model, items),
    }


def note_picked(model: Moderator, items: Sequence[Item]) -> None:
    if picked := [item.text for item in items if item.picked is not None]:
        parts_of(model)[1].note_picked(Texts.of(picked).keys())


def _reports(model: Moderator, items: Sequence[Item]) -> Reports:
    rows: list[tuple[int, str | None, str, float, float]] = []
    for place, item in enumerate(items):
        if item.standing is _NO_NEWS:
            continue
        reports, verdicts = item.standing.reports, item.standing.verdicts
        if verdicts.get(None) is False:  # a post that is fine breaks none of the rules
            verdicts = {**dict.fromkeys(model.reasons, False), **verdicts}
        rows += [(place, who, why, verdicts.get(why, np.nan), 1) for who, why in reports.items()]
        rows += [
            (place, None, why, upheld, 0)
            for why, upheld in verdicts.items()
            if why is not None and why not in reports.values()
        ]
    places, reporters, reasons, outcome, weights = zip(*rows, strict=True) if rows else [()] * 5
    return Reports.of(places, reporters, _within_limit(model, reasons), outcome, weights)


def _within_limit(model: Moderator, reasons: Sequence[str]) -> list[str]:
    """Reasons beyond the most that a model keeps apart count as `other`."""
    renaming, known = parts_of(model)[1].renaming, {*model.reasons, OTHER, None}
    for reason in dict.fromkeys(reasons):
        if len(known - {OTHER, None}) < MOST_REASONS:
            known.add(renaming(reason))
    return [reason if renaming(reason) in known else OTHER for reason in reasons]


def _groups(model: Moderator, items: Sequence[Item]) -> list[str | None] | None:
    named = dict.fromkeys(item.group for item in items if item.group)
    if not named:
        return None
    known = {name.removesuffix(" (column)") for name in parts_of(model)[1].overall.window.groups}
    known.update([name for name in named if name not in known][: max(_MOST_GROUPS - len(known), 0)])
    return [item.group if item.group in known else None for item in items]
