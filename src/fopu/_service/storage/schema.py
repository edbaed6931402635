"""The tables as they are today. A change here needs a migration."""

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
)

metadata = MetaData()

# SQLite numbers rows by itself only in a column of type INTEGER, which holds 64 bits there.
Key = BigInteger().with_variant(Integer, "sqlite")

# The log, in two tables. Writers take turns, so keys rise in the order of commits.
posts = Table(
    "posts",
    metadata,
    Column("key", Key, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("received", Double, nullable=False),
    Column("group_name", Text),
    Column("text", LargeBinary),  # UTF-8, since PostgreSQL's TEXT refuses NUL; NULL once erased
    Column("published", Double),  # if the platform said when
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
    Column("counted", Boolean, nullable=False),  # false for a report beyond its reporter's cap
    Column("reason", Text),
    UniqueConstraint("post_id", "kind", "token", name="events_once"),
    Index("events_by_reporter", "token", "counted", "received"),
    sqlite_autoincrement=True,
)

# How each post stood when the learner last looked, and how the served model scored it.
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
    Column("learned", Boolean, nullable=False),  # false only for hidden posts of release 19fd98a
    Column("hidden", Boolean, nullable=False, server_default=false()),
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
)
