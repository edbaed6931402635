"""Create the tables, or bring a release's up to date: add what they lack, and convert the rows."""

import secrets
import time
from typing import Any

import sqlalchemy as sa

from fopu._base.errors import FopuError
from fopu._models.older.precedents import upgraded_fingerprint
from fopu._models.policy import fingerprints
from fopu._service.storage import Database, Transaction, queues, schema, search, versions
from fopu._service.storage.schema import lessons, outcomes, posts, precedents, progress

REVISION, _OLDER = "0004", ("0001", "0002", "0003")
_AT_ONCE = 1_000


def migrate(database: Database) -> None:
    with database.write() as tx:
        tables = sa.inspect(tx).get_table_names()
        if tables and schema.revision.name not in tables:
            raise FopuError("The database holds another program's tables. Use an empty one.")
        found = tx.scalar(schema.revision.select()) if tables else None
        if found == REVISION:
            return
        if tables and found not in _OLDER:
            raise FopuError(
                "The database was written by a newer fopu, or by another program. Upgrade fopu."
            )
        _add_what_is_missing(tx)
        if found is None:
            start = {"lesson": 0, "post_cursor": 0, "event_cursor": 0, "rebuild_wanted": False}
            tx.insert(progress, {"id": 1, "salt": secrets.token_bytes(32), **start})
        if found == "0001":
            _convert_0001(tx)
        if found in _OLDER:
            _convert_0003(tx)
        tx.delete(schema.revision)
        tx.insert(schema.revision, {"version_num": REVISION})


def _add_what_is_missing(tx: Transaction) -> None:
    schema.metadata.create_all(tx)
    search.create(tx)
    for table in schema.metadata.sorted_tables:
        present = {column["name"] for column in sa.inspect(tx).get_columns(table.name)}
        for column in (each for each in table.c if each.name not in present):
            definition = sa.schema.CreateColumn(column).compile(tx)
            tx.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
        for index in table.indexes:
            index.create(tx, checkfirst=True)


def _convert_0001(tx: Transaction) -> None:
    """It had no rules or queues, and a version did not say which posts it knows."""
    tx.update(outcomes, outcomes.c.flagged, outcome="review", priority=outcomes.c.score)
    tx.set_progress(scored_cursor=progress.c.post_cursor, clock=progress.c.learner_seen)
    latest = sa.select(lessons.c.content).order_by(lessons.c.number.desc()).limit(200)
    for version in versions.kept(tx):
        taught = tx.scalars(latest.where(lessons.c.number <= version.lesson))
        cursor = max((key for each in taught for key, *_ in each["learn"]), default=0)
        versions.amend(tx, version.number, post_cursor=cursor)


def _convert_0003(tx: Transaction) -> None:
    """It kept only a post's first score, and could still hold lessons as 0001 wrote them."""
    tx.exec_driver_sql(
        "UPDATE outcomes SET served_version = version, served_score = score, "
        "served_flagged = flagged, "
        "overruled = CASE WHEN flagged = (outcome = 'allow') THEN cause END"
    )
    for start in range(0, tx.last(posts.c.key), _AT_ONCE):
        queues.update(tx, posts.c.key.between(start + 1, start + _AT_ONCE))
    _renew_precedents(tx)
    unsaved = lessons.c.number > tx.last(schema.versions.c.lesson)  # no other is taught again
    for number, content in tx.mapping(lessons.c.number, lessons.c.content, unsaved).items():
        new = {part: [_converted(*post) for post in each] for part, each in content.items()}
        tx.update(lessons, lessons.c.number == number, content=new)
    _teach_hidden_posts(tx)


def _renew_precedents(tx: Transaction) -> None:
    """From an old fingerprint, its post could be read again."""
    texts = tx.texts(posts.c.id, posts.c.id.in_(sa.select(precedents.c.post_id)))
    for row in tx.rows(precedents.select().where(precedents.c.fingerprint.is_not(None))):
        text = texts.get(row.post_id)
        new = fingerprints([text])[0] if text else upgraded_fingerprint(row.fingerprint)
        tx.update(precedents, precedents.c.key == row.key, fingerprint=new or None)


def _converted(key: int, *facts: Any) -> list[object]:
    """0001 wrote only whether a post was reported, and its verdict."""
    if len(facts) != 2:
        return [key, *facts]
    reports = [["", "other"]] if facts[0] else []
    return [key, reports, [] if facts[1] is None else [[None, facts[1]]], False, None]


def _teach_hidden_posts(tx: Transaction) -> None:
    """0001 left hidden posts unlearned until there was news of them."""
    keys = sorted(tx.find(outcomes.c.post, ~sa.column("learned", sa.Boolean)))
    for start in range(0, len(keys), _AT_ONCE):
        hidden: list[object] = [[key, [], [], True, None] for key in keys[start : start + _AT_ONCE]]
        tx.set_progress(lesson=progress.c.lesson + 1)
        content = {"learn": hidden, "correct": []}
        tx.insert(
            lessons, {"number": tx.progress.lesson, "created": time.time(), "content": content}
        )
    tx.exec_driver_sql("ALTER TABLE outcomes DROP COLUMN learned")
