"""Create the first tables."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def given_key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "posts",
        sa.Column("key", Key, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        required("received", sa.Double),
        sa.Column("group_name", sa.Text),
        sa.Column("text", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        sa.Column("key", Key, primary_key=True),
        required("post_id", sa.Text),
        required("kind", sa.Text),
        required("token", sa.Text),
        required("received", sa.Double),
        required("happened", sa.Double),
        required("counted", sa.Boolean),
        sa.UniqueConstraint("post_id", "kind", "token", name="events_once"),
        sqlite_autoincrement=True,
    )
    op.create_index("events_by_reporter", "events", ["token", "counted", "received"])
    op.create_table(
        "outcomes",
        given_key("post", Key),
        required("score", sa.Double),
        required("flagged", sa.Boolean),
        required("groups", sa.JSON),
        required("reported", sa.Boolean),
        sa.Column("verdict", sa.Boolean),
        sa.Column("chance", sa.Double),
        required("learned", sa.Boolean),
    )
    op.create_table(
        "lessons",
        given_key("number", Key),
        required("created", sa.Double),
        required("content", sa.JSON),
    )
    op.create_table(
        "versions",
        given_key("number", sa.Integer),
        required("created", sa.Double),
        required("origin", sa.Text),
        sa.Column("parent", sa.Integer),
        required("root", sa.Integer),
        required("lesson", sa.BigInteger),
        required("digest", sa.Text),
        sa.Column("held", sa.Text),
        required("summary", sa.JSON),
    )
    op.create_table(
        "model_files", given_key("version", sa.Integer), required("content", sa.LargeBinary)
    )
    op.create_table(
        "audits",
        given_key("version", sa.Integer),
        required("created", sa.Double),
        required("report", sa.JSON),
    )
    progress = op.create_table(
        "progress",
        given_key("id", sa.Integer),
        required("salt", sa.LargeBinary),
        required("lesson", sa.BigInteger),
        required("post_cursor", sa.BigInteger),
        required("event_cursor", sa.BigInteger),
        sa.Column("pinned", sa.Integer),
        required("rebuild_wanted", sa.Boolean),
        sa.Column("learner_seen", sa.Double),
    )
    start = {"lesson": 0, "post_cursor": 0, "event_cursor": 0, "rebuild_wanted": False}
    op.bulk_insert(progress, [{"id": 1, "salt": secrets.token_bytes(32), **start}])
