"""Add what a team of moderators needs: queues, rules, keys, incidents and a log of actions."""

import zlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def given_key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def upgrade() -> None:
    add_columns()
    add_queues()
    add_rules()
    add_team()
    op.execute(
        "UPDATE outcomes SET hidden = true WHERE post IN (SELECT posts.key FROM posts "
        "JOIN events ON events.post_id = posts.id WHERE events.kind = 'hide')"
    )
    op.execute("UPDATE outcomes SET outcome = 'review', priority = score WHERE flagged")
    op.execute("UPDATE progress SET scored_cursor = post_cursor, clock = learner_seen")
    fill_cursors(op.get_bind())
    fill_queues(op.get_bind())


def add_columns() -> None:
    added = {
        "posts": [sa.Column("published", sa.Double)],
        "events": [sa.Column("reason", sa.Text)],
        "outcomes": [
            required("hidden", sa.Boolean, sa.false()),
            sa.Column("round", sa.Integer),
            sa.Column("version", sa.Integer),
            required("outcome", sa.Text, "allow"),
            required("cause", sa.Text, "score"),
            sa.Column("detail", sa.Text),
            required("priority", sa.Double, "0"),
            sa.Column("reason_scores", sa.JSON),
        ],
        "versions": [required("post_cursor", sa.BigInteger, "0"), sa.Column("trial", sa.JSON)],
        "progress": [
            required("scored_cursor", sa.BigInteger, "0"),
            required("sample_wanted", sa.Boolean, sa.false()),
            sa.Column("relearn_since", sa.Double),
            sa.Column("relearn_by", sa.Double),
            sa.Column("thresholds", sa.JSON),
            required("rules_serial", sa.BigInteger, "0"),
            sa.Column("posts_per_day", sa.Double),
            sa.Column("clock", sa.Double),
            sa.Column("clock_leapt", sa.Double),
            sa.Column("clock_fell", sa.Double),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def add_queues() -> None:
    op.create_table(
        "cases", given_key("post", Key), given_key("queue", sa.Text), required("rank", sa.Double)
    )
    op.create_index("cases_in_order", "cases", ["queue", "rank", "post"])
    op.create_table(
        "tags", given_key("post", Key), given_key("kind", sa.Text), given_key("name", sa.Text)
    )
    op.create_index("tags_by_name", "tags", ["kind", "name", "post"])
    op.create_table(
        "claims",
        given_key("post", Key),
        required("seat", sa.Text),
        required("moderator", sa.Text),
        required("until", sa.Double),
    )
    op.create_table(
        "incidents",
        sa.Column("key", Key, primary_key=True),
        required("kind", sa.Text),
        sa.Column("group_name", sa.Text),
        required("state", sa.Text),
        required("since", sa.Double),
        required("posts", sa.JSON),
        required("accounts", sa.JSON),
        sa.Column("baseline", sa.Integer),
        sa.Column("handled", sa.Double),
        sa.Column("remedy", sa.JSON),
        sa.Column("recovered", sa.Integer),
        sqlite_autoincrement=True,
    )


def add_rules() -> None:
    op.create_table(
        "precedents",
        sa.Column("key", Key, primary_key=True),
        sa.Column("post_id", sa.Text, nullable=False, unique=True),
        required("made", sa.Double),
        required("upheld", sa.Boolean),
        sa.Column("fingerprint", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table("terms", given_key("list", sa.Text), given_key("term", sa.Text))
    op.create_table("muted", given_key("account", sa.Text))


def add_team() -> None:
    op.create_table(
        "moderators",
        given_key("name", sa.Text),
        required("digest", sa.Text),
        required("admin", sa.Boolean),
        required("created", sa.Double),
        sa.Column("revoked", sa.Double),
    )
    op.create_table(
        "actions",
        sa.Column("key", Key, primary_key=True),
        required("at", sa.Double),
        required("actor", sa.Text),
        required("kind", sa.Text),
        sa.Column("subject", sa.Text),
        required("detail", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_index("actions_by_subject", "actions", ["subject"])


def fill_cursors(connection: sa.Connection) -> None:
    """A version that can still be served knows the posts up to the last of its lessons."""
    kept = sa.text("SELECT number, lesson FROM versions JOIN model_files ON version = number")
    recent = sa.text(
        "SELECT content FROM lessons WHERE number <= :last ORDER BY number DESC LIMIT 200"
    ).columns(content=sa.JSON)
    update = sa.text("UPDATE versions SET post_cursor = :cursor WHERE number = :number")
    for number, last in connection.execute(kept).all():
        contents = connection.scalars(recent, {"last": last})
        cursor = max((key for each in contents for key, *_ in each["learn"]), default=0)
        connection.execute(update, {"cursor": cursor, "number": number})


def fill_queues(connection: sa.Connection) -> None:
    unjudged = sa.text(
        "SELECT post, score, flagged, reported, hidden, chance, groups "
        "FROM outcomes JOIN posts ON posts.key = post WHERE text IS NOT NULL AND verdict IS NULL "
        "AND (flagged OR reported OR hidden OR chance IS NOT NULL)"
    ).columns(groups=sa.JSON)
    cases, tags = [], []
    for row in connection.execute(unjudged):
        shuffled = zlib.crc32(str(row.post).encode())
        for queue, belongs, rank in (
            ("sample", row.chance is not None, shuffled),
            ("reported", row.reported, -row.post),
            ("hidden", row.hidden and not row.reported, shuffled),
            ("unreported", row.flagged and not (row.reported or row.hidden), -row.score),
        ):
            if belongs:
                cases.append({"post": row.post, "queue": queue, "rank": rank})
        tags += [{"post": row.post, "name": name} for name in set(row.groups)]
    if cases:
        connection.execute(sa.text("INSERT INTO cases VALUES (:post, :queue, :rank)"), cases)
    if tags:
        connection.execute(sa.text("INSERT INTO tags VALUES (:post, 'group', :name)"), tags)
