"""Open the database that the settings name."""

import sqlalchemy as sa
from sqlalchemy import exc

from fopu._base.errors import FopuError, require
from fopu._service.settings import Settings
from fopu._service.storage.database import Database
from fopu._service.storage.sqlite import SQLITE_NAME, SQLite

PATIENCE_SECONDS = 5  # for one statement, or for a turn to write, while a request waits


def connect(settings: Settings, patience: float = PATIENCE_SECONDS) -> Database:
    if settings.database is None:
        return SQLite(settings.data / SQLITE_NAME, patience)
    try:
        url = sa.make_url(settings.database)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise FopuError("--database must look like postgresql://user@host/name.")
    require("psycopg", "postgres")
    from fopu._service.storage.postgresql import PostgreSQL

    return PostgreSQL(url, patience)
