"""Give posts a place, edits and a search index; let queues follow the model, and verdicts act."""

import time

import sqlalchemy as sa
from alembic import op

from fopu._models.older.precedents import upgraded_fingerprint
from fopu._models.policy import fingerprints

revision = "0004"
down_revision = "0003"

Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
lessons = sa.table(
    "lessons", sa.column("number"), sa.column("created"), sa.column("content", sa.JSON)
)


def upgrade() -> None:
    add_context()
    add_search()
    add_served_scores()
    add_orders()
    add_teaching()
    renew_precedents(op.get_bind())
    convert_lessons(op.get_bind())
    teach_hidden_posts(op.get_bind())
    op.drop_column("outcomes", "learned")


def sparse_index(name: str, table: str, *columns: str) -> None:
    filled = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(name, table, list(columns), sqlite_where=filled, postgresql_where=filled)


def add_context() -> None:
    for name in ("author", "thread", "parent", "url", "original"):
        op.add_column("posts", sa.Column(name, sa.Text))
    sparse_index("posts_by_author", "posts", "author", "key")
    sparse_index("posts_by_thread", "posts", "thread", "published", "key")
    sparse_index("posts_by_url", "posts", "url")
    sparse_index("posts_by_original", "posts", "original")


def add_search() -> None:
    """The learner fills the index."""
    cursor = sa.Column("indexed_cursor", sa.BigInteger, nullable=False, server_default="0")
    op.add_column("progress", cursor)
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE search USING "
            "fts5(words, content='', detail=none, columnsize=0, tokenize=ascii)"
        )
    else:
        op.execute("CREATE TABLE search (post bigint PRIMARY KEY, words tsvector NOT NULL)")
        op.execute("CREATE INDEX search_by_word ON search USING gin (words)")


def add_served_scores() -> None:
    for column in (
        sa.Column("overruled", sa.Text),
        sa.Column("served_version", sa.Integer),
        sa.Column("served_score", sa.Double, nullable=False, server_default="0"),
        sa.Column("served_flagged", sa.Boolean, nullable=False, server_default=sa.false()),
    ):
        op.add_column("outcomes", column)
    op.execute(
        "UPDATE outcomes SET served_version = version, served_score = score, "
        "served_flagged = flagged, "
        "overruled = CASE WHEN flagged = (outcome = 'allow') THEN cause END"
    )
    op.add_column("cases", sa.Column("card", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE cases SET card = -post")
    op.create_index("cases_by_card", "cases", ["card"])


def add_orders() -> None:
    op.create_table(
        "orders",
        sa.Column("key", Key, primary_key=True),
        sa.Column("post_id", sa.Text, nullable=False),
        sa.Column("deed", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("carrier", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("due", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("note", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("orders_by_post", "orders", ["post_id"])
    sparse_index("orders_due", "orders", "due")


def add_teaching() -> None:
    op.add_column("outcomes", sa.Column("picked", sa.Integer))
    op.add_column("progress", sa.Column("guidelines_wanted", sa.JSON))
    wanted = sa.Column("picks_wanted", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("progress", wanted)


def renew_precedents(connection: sa.Connection) -> None:
    """From a fingerprint of database 0003, its post could be read again."""
    listing = sa.text(
        "SELECT precedents.key, fingerprint, text FROM precedents "
        "LEFT JOIN posts ON posts.id = post_id WHERE fingerprint IS NOT NULL"
    )
    renewal = sa.text("UPDATE precedents SET fingerprint = :new WHERE key = :key")
    for key, old, text in connection.execute(listing).all():
        new = fingerprints([text.decode()])[0] if text else upgraded_fingerprint(old)
        connection.execute(renewal, {"key": key, "new": new or None})


def convert_lessons(connection: sa.Connection) -> None:
    """Database 0001 wrote a post's key, whether it was reported, and its verdict."""

    def converted(key: int, reported: bool, verdict: bool | None) -> list[object]:
        verdicts = [] if verdict is None else [[None, verdict]]
        return [key, [["", "other"]] if reported else [], verdicts, False, None]

    # A lesson is taught again only if no version holds it.
    unsaved = lessons.select().where(
        sa.text("number > (SELECT lesson FROM versions ORDER BY versions.number DESC LIMIT 1)")
    )
    for number, _, content in connection.execute(unsaved).all():
        new = {
            part: [converted(*post) if len(post) == 3 else post for post in posts]
            for part, posts in content.items()
        }
        connection.execute(lessons.update().filter_by(number=number).values(content=new))


def teach_hidden_posts(connection: sa.Connection) -> None:
    """Database 0001 left hidden posts unlearned until there was news of them."""
    unlearned = sa.text("SELECT post FROM outcomes WHERE NOT learned ORDER BY post")
    keys = connection.scalars(unlearned).all()
    for start in range(0, len(keys), 1_000):
        connection.execute(sa.text("UPDATE progress SET lesson = lesson + 1"))
        number = connection.scalar(sa.text("SELECT lesson FROM progress"))
        posts: list[object] = [[key, [], [], True, None] for key in keys[start : start + 1_000]]
        row = {"number": number, "created": time.time(), "content": {"learn": posts, "correct": []}}
        connection.execute(lessons.insert().values(row))
