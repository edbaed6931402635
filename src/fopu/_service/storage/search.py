"""Finding posts by their words, in SQLite's FTS5 or PostgreSQL's `tsvector`.

Texts are cut into words here, so that both databases find the same posts, in any script. The
learner fills the index when it has time, so that events do not wait for it.
"""

import re
import unicodedata
from collections.abc import Sequence

import sqlalchemy as sa

from fopu._service.storage import Condition, Database, Transaction, among
from fopu._service.storage.schema import posts

_AT_ONCE = 1_000
_MOST_CHARACTERS_AT_ONCE = 2_000_000
_PAGES_AT_ONCE = 500
_MOST_WORDS_ASKED = 32

_CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search USING "
        "fts5(words, content='', detail=none, columnsize=0, tokenize=ascii)"
    ],
    "postgresql": [
        "CREATE TABLE search (post bigint PRIMARY KEY, words tsvector NOT NULL)",
        "CREATE INDEX search_by_word ON search USING gin (words)",
    ],
}
_ADD = {
    "sqlite": "INSERT INTO search (rowid, words) VALUES (:post, :words)",
    "postgresql": "INSERT INTO search "
    "VALUES (:post, array_to_tsvector(string_to_array(:words, ' ')))",
}
_REMOVE = {
    "sqlite": "INSERT INTO search (search, rowid, words) VALUES ('delete', :post, :words)",
    "postgresql": "DELETE FROM search WHERE post = :post",
}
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


def create(tx: Transaction) -> None:
    for statement in _CREATE[tx.dialect.name]:
        tx.exec_driver_sql(statement)


def find(tx: Transaction, query: str, before: int, limit: int) -> Sequence[int]:
    """The keys of the posts that have all of the query's words, newest first."""
    if not (words := words_of(query)[:_MOST_WORDS_ASKED]):
        return []

    def keys(listing: str, asked: str) -> Sequence[int]:
        values = {"asked": asked, "before": before, "limit": limit}
        return tx.scalars(sa.text(f"{listing} DESC LIMIT :limit"), values).all()

    if tx.dialect.name == "sqlite":
        return keys(_IN_SQLITE, " ".join(f'"{word}"' for word in words))
    asked = " & ".join(f"'{word}'" for word in words)
    found = keys(_AMONG_THE_LATEST, asked)
    return found if len(found) == limit else keys(_BY_THE_INDEX, asked)


def index_next(database: Database) -> int:
    """Index some more posts, and count them."""
    with database.read() as tx:
        cursor, entries, size = tx.progress.indexed_cursor, {}, 0
        waiting = sa.select(posts.c.key, posts.c.text).where(posts.c.key > cursor)
        rows = tx.rows(waiting.order_by(posts.c.key).limit(_AT_ONCE))
    for key, text in rows:
        entries[key] = _entry(key, (text or b"").decode())
        if (size := size + len(text or b"")) > _MOST_CHARACTERS_AT_ONCE:
            break
    if entries:
        with database.write() as tx:
            if tx.progress.indexed_cursor == cursor:
                tx.set_progress(indexed_cursor=max(entries))
                left = tx.find(posts.c.key, among(posts.c.key, entries), posts.c.text.is_not(None))
                _for_each(tx, _ADD, [entries[key] for key in sorted(left)])
    return len(entries)


def forget(tx: Transaction, chosen: Condition) -> None:
    """Take posts out of the index. FTS5 needs their texts for that, so call it before those go."""
    indexed = tx.texts(posts.c.key, chosen, posts.c.key <= tx.progress.indexed_cursor)
    _for_each(tx, _REMOVE, [_entry(*post) for post in indexed.items()])


def compact(database: Database) -> bool:
    """FTS5 keeps a forgotten post's words until it merges its index. True while there is more."""
    with database.write() as tx:
        if tx.dialect.name != "sqlite":
            return False
        changes = sa.select(sa.func.total_changes())
        before = tx.execute(changes).scalar_one()
        tx.exec_driver_sql(f"INSERT INTO search (search, rank) VALUES ('merge', -{_PAGES_AT_ONCE})")
        return bool(tx.execute(changes).scalar_one() - before > 1)


def _entry(key: int, text: str) -> dict[str, object]:
    return {"post": key, "words": " ".join(words_of(text))}


def _for_each(tx: Transaction, statement: dict[str, str], entries: list[dict[str, object]]) -> None:
    if entries:
        tx.execute(sa.text(statement[tx.dialect.name]), entries)
