"""Retrain from the posts that remain, whether or not a server is running."""

import time
from contextlib import closing, suppress

import sqlalchemy as sa

from fopu._base.errors import FopuError
from fopu._service.learning.learner import Learner, SupersededError
from fopu._service.settings import Settings, uncached
from fopu._service.storage import actions, versions
from fopu._service.storage.connecting import connect
from fopu._service.storage.schema import progress
from fopu._service.storage.sqlite import SQLITE_NAME


def rebuild(settings: Settings) -> versions.Version:
    """Ask for a rebuild, and do it here unless a server's learner holds the lock."""
    if settings.database is None and not (settings.data / SQLITE_NAME).is_file():
        raise FopuError(f"{settings.data} holds no service's data. Name the folder with --data.")
    with closing(connect(settings, patience=60)) as database, uncached():
        database.migrate()
        with database.write() as connection:
            if not versions.head_number(connection):
                raise FopuError("The database holds no model yet. Start one with: fopu serve")
            connection.execute(progress.update().values(rebuild_wanted=True))
            actions.note(connection, actions.COMMAND_LINE, "rebuild")
        while True:
            with database.read() as connection:
                if not connection.scalar(sa.select(progress.c.rebuild_wanted)):
                    return next(v for v in versions.kept(connection) if v.origin == "rebuilt")
            with database.leadership() as leader, suppress(SupersededError):
                if leader:
                    Learner(database, settings).rebuild()
                    continue
            time.sleep(0.5)
