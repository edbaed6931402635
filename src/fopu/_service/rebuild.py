"""Retrain from the posts that remain, whether or not a server is running."""

import time
from contextlib import closing, suppress

from fopu._base.errors import FopuError
from fopu._service.learning.learner import Learner, SupersededError
from fopu._service.settings import HOUR, Settings, uncached
from fopu._service.storage import actions, connect, versions
from fopu._service.storage.migration import migrate
from fopu._service.storage.sqlite import SQLITE_NAME


def rebuild(settings: Settings) -> versions.Version:
    """Ask for a rebuild, and do it here unless a server's learner holds the lock."""
    if settings.database is None and not (settings.data / SQLITE_NAME).is_file():
        raise FopuError(f"{settings.data} holds no service's data. Name the folder with --data.")
    with closing(connect(settings, patience=HOUR)) as database, uncached():
        migrate(database)
        with database.write(actions.COMMAND_LINE) as tx:
            if not versions.head_number(tx):
                raise FopuError("The database holds no model yet. Start one with: fopu serve")
            tx.set_progress(rebuild_wanted=True)
            actions.note(tx, "rebuild")
        while database.progress().rebuild_wanted:
            with database.leadership() as leader, suppress(SupersededError):
                if leader:
                    Learner(database, settings).rebuild()
                else:
                    time.sleep(0.5)
        with database.read() as tx:
            return next(each for each in versions.kept(tx) if each.origin == "rebuilt")
