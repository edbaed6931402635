"""The tables as they are today. A change here needs a migration.

The full-text index differs by database, and is in `search.py`.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData()

# SQLite numbers rows by itself only in a column of type INTEGER, which holds 64 bits there.
Key = BigInteger().with_variant(Integer, "sqlite")


def _sparse_index(name: str, *columns: str) -> Index:
    """It costs nothing in a row whose first column is NULL."""
    filled = text(f"{columns[0]} IS NOT NULL")
    return Index(name, *columns, sqlite_where=filled, postgresql_where=filled)


# The log, in two tables. Writers take turns, so keys rise in the order of commits.
posts = Table(
    "posts",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("received", Double, nullable=False),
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
    sqlite_autoincrement=True,
)
events = Table(
    "events",
    metadata,
    Column("key", Key, primary_key=True),
    Column("post_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("token", Text, nullable=False),  # tells events of one kind on one post apart
    Column("received", Double, nullable=False),
    Column("happened", Double, nullable=False),
    Column(
        "counted", Boolean, nullable=False
    ),  # false for a capped report, or a verdict taken back
    Column("reason", Text),
    UniqueConstraint("post_id", "kind", "token", name="events_once"),
    Index("events_by_reporter", "token", "counted", "received"),
    sqlite_autoincrement=True,
)

# What was made of each post when it came, which the audit reads; and how it stands now.
outcomes = Table(
    "outcomes",
    metadata,
    Column("post", Key, primary_key=True, autoincrement=False),
    Column("score", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("groups", JSON, nullable=False),
    Column("reported", Boolean, nullable=False),
    Column("verdict", Boolean),
    Column("chance", Double),  # of being put in the review queue, if it was
    Column("hidden", Boolean, nullable=False, server_default=false()),
    Column("round", Integer),  # numbers the draws for the sample
    Column("picked", Integer),  # its place in the queue for teaching; 0 once that is replaced
    Column("version", Integer),
    Column("overruled", Text),  # the cause, if a rule turned the model's flag when the post came
    # The rest follows the served version and the rules.
    Column("served_version", Integer),
    Column("served_score", Double, nullable=False, server_default="0"),
    Column("served_flagged", Boolean, nullable=False, server_default=false()),
    Column("outcome", Text, nullable=False, server_default="allow"),
    Column("cause", Text, nullable=False, server_default="score"),
    Column("detail", Text),
    Column("priority", Double, nullable=False, server_default="0"),  # how bad it looks, up to 1
    Column("reason_scores", JSON),  # each reason's score and flag
)
lessons = Table(
    "lessons",
    metadata,
    Column("number", Key, primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    Column("content", JSON, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    Column("origin", Text, nullable=False),
    Column("parent", Integer),
    Column("root", Integer, nullable=False),  # the blank or imported model that it descends from
    Column("lesson", BigInteger, nullable=False),  # learning resumes after this one
    Column("digest", Text, nullable=False),
    Column("held", Text),  # why the guard refused it
    Column("summary", JSON, nullable=False),
    Column("post_cursor", BigInteger, nullable=False, server_default="0"),  # it knows no later post
    Column("trial", JSON),  # what the guard measured
)
model_files = Table(
    "model_files",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)
audits = Table(
    "audits",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    Column("report", JSON, nullable=False),
)

# What each connector last said of itself.
connectors = Table(
    "connectors",
    metadata,
    Column("name", Text, primary_key=True),
    Column("heard", Double, nullable=False),
    Column("heartbeat", JSON, nullable=False),
)

# What a verdict is to do on the platform.
orders = Table(
    "orders",
    metadata,
    Column("key", Key, primary_key=True),
    Column("post_id", Text, nullable=False),
    Column("deed", Text, nullable=False),
    Column("reason", Text),
    Column("actor", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("carrier", Text, nullable=False),  # a connector's name, or the webhook
    Column("state", Text, nullable=False),
    Column("due", Double),  # of the next attempt; NULL once there will be none
    Column("attempts", Integer, nullable=False),
    Column("note", Text),  # what came of it
    Index("orders_by_post", "post_id"),
    _sparse_index("orders_due", "due"),
    sqlite_autoincrement=True,
)

# The review queues.
cases = Table(
    "cases",
    metadata,
    Column("post", Key, primary_key=True, autoincrement=False),
    Column("queue", Text, primary_key=True),
    Column("rank", Double, nullable=False),
    Column("card", BigInteger, nullable=False, server_default="0"),  # copies have the same
    Index("cases_in_order", "queue", "rank", "post"),
    Index("cases_by_card", "card"),
)
tags = Table(
    "tags",
    metadata,
    Column("post", Key, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),  # "group" or "reason"
    Column("name", Text, primary_key=True),
    Index("tags_by_name", "kind", "name", "post"),
)
claims = Table(
    "claims",
    metadata,
    Column("post", Key, primary_key=True, autoincrement=False),
    Column("seat", Text, nullable=False),  # a tab of the console, since people may share a key
    Column("moderator", Text, nullable=False),
    Column("until", Double, nullable=False),
)
incidents = Table(
    "incidents",
    metadata,
    Column("key", Key, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("group_name", Text),
    Column("state", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("posts", JSON, nullable=False),
    Column("accounts", JSON, nullable=False),
    Column("baseline", Integer),
    Column("handled", Double),
    Column("remedy", JSON),
    Column("recovered", Integer),
    sqlite_autoincrement=True,
)

# Rules. A precedent that changes gets a new key, so replicas read on from the last that they saw.
precedents = Table(
    "precedents",
    metadata,
    Column("key", Key, primary_key=True),
    Column("post_id", Text, nullable=False, unique=True),
    Column("made", Double, nullable=False),
    Column("upheld", Boolean, nullable=False),
    Column("fingerprint", LargeBinary),  # NULL once it is removed
    sqlite_autoincrement=True,
)
terms = Table(
    "terms",
    metadata,
    Column("list", Text, primary_key=True),
    Column("term", Text, primary_key=True),
)
muted = Table("muted", metadata, Column("account", Text, primary_key=True))

# The team.
moderators = Table(
    "moderators",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),  # SHA-256 of the key
    Column("admin", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
)
actions = Table(
    "actions",
    metadata,
    Column("key", Key, primary_key=True),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text),
    Column("detail", JSON, nullable=False),
    Index("actions_by_subject", "subject"),
    sqlite_autoincrement=True,
)

# One row.
progress = Table(
    "progress",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("salt", LargeBinary, nullable=False),
    Column("lesson", BigInteger, nullable=False),
    Column("post_cursor", BigInteger, nullable=False),
    Column("event_cursor", BigInteger, nullable=False),
    Column("pinned", Integer),
    Column("rebuild_wanted", Boolean, nullable=False),
    Column("learner_seen", Double),
    Column("scored_cursor", BigInteger, nullable=False, server_default="0"),
    Column("indexed_cursor", BigInteger, nullable=False, server_default="0"),
    Column("sample_wanted", Boolean, nullable=False, server_default=false()),
    Column("picks_wanted", Boolean, nullable=False, server_default=false()),
    Column("guidelines_wanted", JSON),
    Column("relearn_since", Double),  # something that came then has been taken back
    Column("relearn_by", Double),
    Column("thresholds", JSON),
    Column("rules_serial", BigInteger, nullable=False, server_default="0"),
    Column("posts_per_day", Double),
    Column("clock", Double),  # the last time that was believed
    Column("clock_leapt", Double),  # when it was found far ahead of that
    Column("clock_fell", Double),  # when posts were last found dated in the future
)
