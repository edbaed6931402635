"""The tables as they are today. `migration.py` brings older ones up to them.

The full-text index differs by database, and is in `search.py`.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Text

metadata = sa.MetaData()

# SQLite numbers rows by itself only in a column of type INTEGER, which holds 64 bits there.
Key = BigInteger().with_variant(Integer, "sqlite")


def _table(name: str, *parts: Any) -> sa.Table:
    return sa.Table(name, metadata, *parts)


def _log(name: str, *parts: Any) -> sa.Table:
    """A table whose rows get a `key` that only rises, whatever is deleted."""
    key = Column("key", Key, primary_key=True)
    return sa.Table(name, metadata, key, *parts, sqlite_autoincrement=True)


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def _sparse_index(name: str, *columns: str) -> Index:
    """It costs nothing in a row whose first column is NULL."""
    filled = sa.text(f"{columns[0]} IS NOT NULL")
    return Index(name, *columns, sqlite_where=filled, postgresql_where=filled)


# The log, in two tables. Writers take turns, so keys rise in the order of commits.
posts = _log(
    "posts",
    Column("id", Text, nullable=False, unique=True),
    _required("received", Double),
    Column("group_name", Text),
    Column("text", LargeBinary),  # UTF-8, since PostgreSQL's TEXT refuses NUL; NULL once erased
    Column("published", Double),  # if the platform said when, or the post has a thread
    Column("author", Text),
    Column("thread", Text),
    Column("parent", Text),
    Column("url", Text),
    Column("original", Text),  # in the row of an edit: the id of the post that was edited
    _sparse_index("posts_by_author", "author", "key"),
    _sparse_index("posts_by_thread", "thread", "published", "key"),
    _sparse_index("posts_by_url", "url"),
    _sparse_index("posts_by_original", "original"),
)
events = _log(
    "events",
    _required("post_id", Text),
    _required("kind", Text),
    _required("token", Text),  # tells events of one kind on one post apart
    _required("received", Double),
    _required("happened", Double),
    _required("counted", Boolean),  # false if capped, or a verdict taken back
    Column("reason", Text),
    sa.UniqueConstraint("post_id", "kind", "token", name="events_once"),
    Index("events_by_reporter", "token", "counted", "received"),
)

# What was made of each post when it came, which the audit reads; and how it stands now.
outcomes = _table(
    "outcomes",
    _key("post", Key),
    _required("score", Double),
    _required("flagged", Boolean),
    _required("groups", JSON),
    _required("reported", Boolean),
    Column("verdict", Boolean),
    Column("chance", Double),  # of being put in the review queue, if it was
    _required("hidden", Boolean, sa.false()),
    Column("round", Integer),  # numbers the draws for the sample
    Column("picked", Integer),  # its place in the queue for teaching; 0 once that is replaced
    Column("version", Integer),
    Column("overruled", Text),  # the cause, if a rule turned the model's flag when the post came
    # The rest follows the served version and the rules.
    Column("served_version", Integer),
    _required("served_score", Double, "0"),
    _required("served_flagged", Boolean, sa.false()),
    _required("outcome", Text, "allow"),
    _required("cause", Text, "score"),
    Column("detail", Text),
    _required("priority", Double, "0"),  # how bad it looks, up to 1
    Column("reason_scores", JSON),  # each reason's score and flag
)
lessons = _table(
    "lessons",
    _key("number", Key),
    _required("created", Double),
    _required("content", JSON),
)

versions = _table(
    "versions",
    _key("number", Integer),
    _required("created", Double),
    _required("origin", Text),
    Column("parent", Integer),
    _required("root", Integer),  # the blank or imported model that it descends from
    _required("lesson", BigInteger),  # learning resumes after this one
    _required("digest", Text),
    Column("held", Text),  # why the guard refused it
    _required("summary", JSON),
    _required("post_cursor", BigInteger, "0"),  # it knows no later post
    Column("trial", JSON),  # what the guard measured
)
model_files = _table("model_files", _key("version", Integer), _required("content", LargeBinary))
audits = _table(
    "audits",
    _key("version", Integer),
    _required("created", Double),
    _required("report", JSON),
)

# What each connector last said of itself.
connectors = _table(
    "connectors",
    _key("name", Text),
    _required("heard", Double),
    _required("heartbeat", JSON),
)

# What a verdict is to do on the platform.
orders = _log(
    "orders",
    _required("post_id", Text),
    _required("deed", Text),
    Column("reason", Text),
    _required("actor", Text),
    _required("created", Double),
    _required("carrier", Text),  # a connector's name, or the webhook
    _required("state", Text),
    Column("due", Double),  # of the next attempt; NULL once there will be none
    _required("attempts", Integer),
    Column("note", Text),  # what came of it
    Index("orders_by_post", "post_id"),
    _sparse_index("orders_due", "due"),
)

# The review queues.
cases = _table(
    "cases",
    _key("post", Key),
    _key("queue", Text),
    _required("rank", Double),
    _required("card", BigInteger, "0"),  # copies have the same
    Index("cases_in_order", "queue", "rank", "post"),
    Index("cases_by_card", "card"),
)
tags = _table(
    "tags",
    _key("post", Key),
    _key("kind", Text),  # "group" or "reason"
    _key("name", Text),
    Index("tags_by_name", "kind", "name", "post"),
)
claims = _table(
    "claims",
    _key("post", Key),
    _required("seat", Text),  # a tab of the console, since people may share a key
    _required("moderator", Text),
    _required("until", Double),
)
incidents = _log(
    "incidents",
    _required("kind", Text),
    Column("group_name", Text),
    _required("state", Text),
    _required("since", Double),
    _required("posts", JSON),
    _required("accounts", JSON),
    Column("baseline", Integer),
    Column("handled", Double),
    Column("remedy", JSON),
    Column("recovered", Integer),
)

# Rules. A precedent that changes gets a new key, so replicas read on from the last that they saw.
precedents = _log(
    "precedents",
    Column("post_id", Text, nullable=False, unique=True),
    _required("made", Double),
    _required("upheld", Boolean),
    Column("fingerprint", LargeBinary),  # NULL once it is removed
)
terms = _table("terms", _key("list", Text), _key("term", Text))
muted = _table("muted", _key("account", Text))

# The team.
moderators = _table(
    "moderators",
    _key("name", Text),
    _required("digest", Text),  # SHA-256 of the key
    _required("admin", Boolean),
    _required("created", Double),
    Column("revoked", Double),
)
actions = _log(
    "actions",
    _required("at", Double),
    _required("actor", Text),
    _required("kind", Text),
    Column("subject", Text),
    _required("detail", JSON),
    Index("actions_by_subject", "subject"),
)

# Its name is that under which each release looks for it.
revision = _table("alembic_version", _key("version_num", sa.String(32)))

# One row.
progress = _table(
    "progress",
    _key("id", Integer),
    _required("salt", LargeBinary),
    _required("lesson", BigInteger),
    _required("post_cursor", BigInteger),
    _required("event_cursor", BigInteger),
    Column("pinned", Integer),
    _required("rebuild_wanted", Boolean),
    Column("learner_seen", Double),
    _required("scored_cursor", BigInteger, "0"),
    _required("indexed_cursor", BigInteger, "0"),
    _required("sample_wanted", Boolean, sa.false()),
    _required("picks_wanted", Boolean, sa.false()),
    Column("relearn_since", Double),  # something that came then has been taken back
    Column("relearn_by", Double),
    Column("thresholds", JSON),
    _required("rules_serial", BigInteger, "0"),
    Column("posts_per_day", Double),
    Column("clock", Double),  # the last time that was believed
    Column("clock_leapt", Double),  # when it was found far ahead of that
    Column("clock_fell", Double),  # when posts were last found dated in the future
)
