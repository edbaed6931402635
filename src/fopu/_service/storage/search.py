"""Finding posts by their words, in SQLite's FTS5 or PostgreSQL's `tsvector`.

Texts are cut into words here, so that both databases find the same posts, in any script. The
learner fills the index when it has time, so that events do not wait for it.
"""

import re
import unicodedata
from collections.abc import Sequence

import sqlalchemy as sa

from fopu._service.storage.database import Database
from fopu._service.storage.schema import posts, progress

_AT_ONCE = 1_000
_MOST_CHARACTERS_AT_ONCE = 2_000_000
_PAGES_MERGED_AT_ONCE = 500
_MOST_WORDS_ASKED = 32

_IN_SQLITE = "SELECT rowid FROM search WHERE search MATCH :asked AND rowid < :before ORDER BY rowid"
# PostgreSQL's index gives no order, and its planner would read every post to look for a rare word.
# So common words are looked for among the latest posts, and `+ 0` leaves it only the index.
_AMONG_THE_LATEST = (
    "SELECT post FROM (SELECT * FROM search WHERE post < :before ORDER BY post DESC LIMIT 10000) "
    "AS latest WHERE words @@ CAST(:asked AS tsquery) ORDER BY post"
)
_BY_THE_INDEX = (
    "SELECT post FROM search WHERE words @@ CAST(:asked AS tsquery) AND post + 0 < :before "
    "ORDER BY post + 0"
)

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces. Each character and pair is a word there.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]{{1,40}}")
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_ACCENT = re.compile("[\u0300-\u036f]")


def words_of(text: str) -> list[str]:
    """Each once, without case or accents."""
    if text.isascii():
        return list(dict.fromkeys(_WORD.findall(text.lower())))
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return list(dict.fromkeys([*_WORD.findall(plain), *_PAIR.findall(plain)]))


def find(connection: sa.Connection, query: str, before: int, limit: int) -> Sequence[int]:
    """The keys of the posts that have all of the query's words, newest first."""
    if not (words := words_of(query)[:_MOST_WORDS_ASKED]):
        return []

    def keys(listing: str, asked: str) -> Sequence[int]:
        values = {"asked": asked, "before": before, "limit": limit}
        return connection.scalars(sa.text(f"{listing} DESC LIMIT :limit"), values).all()

    if _is_sqlite(connection):
        return keys(_IN_SQLITE, " ".join(f'"{word}"' for word in words))
    asked = " & ".join(f"'{word}'" for word in words)
    found = keys(_AMONG_THE_LATEST, asked)
    return found if len(found) == limit else keys(_BY_THE_INDEX, asked)


def index_next(database: Database) -> int:
    """Index some more posts, and count them."""
    with database.read() as connection:
        cursor = connection.execute(sa.select(progress.c.indexed_cursor)).scalar_one()
        waiting = sa.select(posts.c.key, posts.c.text).where(posts.c.key > cursor)
        entries, size, last = {}, 0, cursor
        for last, text in connection.execute(waiting.order_by(posts.c.key).limit(_AT_ONCE)).all():
            entries[last] = _entry(last, text or b"")
            if (size := size + len(text or b"")) > _MOST_CHARACTERS_AT_ONCE:
                break
    if not entries:
        return 0
    with database.write() as connection:
        advance = progress.update().filter_by(indexed_cursor=cursor).values(indexed_cursor=last)
        left = sa.select(posts.c.key).where(
            posts.c.key.between(cursor + 1, last), posts.c.text.is_not(None)
        )
        rows = [entries[key] for key in connection.scalars(left)]
        if connection.execute(advance).rowcount and rows:
            if _is_sqlite(connection):
                insertion = "INSERT INTO search (rowid, words) VALUES (:post, :words)"
            else:
                insertion = (
                    "INSERT INTO search "
                    "VALUES (:post, array_to_tsvector(string_to_array(:words, ' ')))"
                )
            connection.execute(sa.text(insertion), rows)
    return len(entries)


def unindexed(connection: sa.Connection) -> int:
    last = connection.scalar(sa.select(sa.func.max(posts.c.key))) or 0
    return max(last - connection.execute(sa.select(progress.c.indexed_cursor)).scalar_one(), 0)


def forget(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
    """Take posts out of the index. FTS5 needs their texts for that, so call it before those go."""
    cursor = connection.execute(sa.select(progress.c.indexed_cursor)).scalar_one()
    indexed = chosen, posts.c.key <= cursor, posts.c.text.is_not(None)
    if not _is_sqlite(connection):
        index = sa.table("search", sa.column("post"))
        connection.execute(
            index.delete().where(index.c.post.in_(sa.select(posts.c.key).where(*indexed)))
        )
        return
    texts = sa.select(posts.c.key, posts.c.text).where(*indexed).order_by(posts.c.key)
    if entries := [_entry(*row) for row in connection.execute(texts)]:
        deletion = "INSERT INTO search (search, rowid, words) VALUES ('delete', :post, :words)"
        connection.execute(sa.text(deletion), entries)


def compact(database: Database) -> bool:
    """FTS5 keeps a forgotten post's words until it merges its index. True while there is more."""
    with database.write() as connection:
        if not _is_sqlite(connection):
            return False
        changes = sa.select(sa.func.total_changes())
        before = connection.execute(changes).scalar_one()
        merge = sa.text("INSERT INTO search (search, rank) VALUES ('merge', :pages)")
        connection.execute(merge, {"pages": -_PAGES_MERGED_AT_ONCE})
        return bool(connection.execute(changes).scalar_one() - before > 1)


def _entry(key: int, text: bytes) -> dict[str, object]:
    return {"post": key, "words": " ".join(words_of(text.decode()))}


def _is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"
