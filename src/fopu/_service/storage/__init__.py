"""What the service keeps: events, lessons and versions, in SQLite or PostgreSQL."""

from contextlib import suppress

import sqlalchemy as sa

from fopu._base.errors import FopuError, require
from fopu._service.settings import Settings
from fopu._service.storage.database import Database, StorageError
from fopu._service.storage.sqlite import SQLITE_NAME, SQLite
from fopu._service.storage.transaction import Condition, Row, Select, Transaction, among

__all__ = ["Condition", "Database", "Row", "Select", "StorageError", "Transaction", "among"]


def connect(settings: Settings, patience: float = 5) -> Database:
    """`patience` is the seconds to wait for one statement, or for a turn to write."""
    if settings.database is None:
        return SQLite(settings.data / SQLITE_NAME, patience)
    url = None
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(settings.database)
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise FopuError("--database must look like postgresql://user@host/name.")
    require("psycopg", "postgres")
    from fopu._service.storage.postgresql import PostgreSQL

    return PostgreSQL(url, patience)
