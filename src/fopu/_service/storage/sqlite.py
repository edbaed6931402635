"""SQLite, for one server and its learner."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import sqlalchemy as sa

from fopu._base.errors import FopuError
from fopu._service.storage.database import Database, StorageError

SQLITE_NAME = "fopu.sqlite"


class SQLite(Database):
    _PRAGMAS = (
        "journal_mode = WAL",
        f"journal_size_limit = {64 * 2**20}",
        "synchronous = FULL",
        "fullfsync = ON",  # on macOS, a plain fsync leaves data in the drive's cache
        "secure_delete = ON",
    )

    def __init__(self, path: Path, patience: float) -> None:
        self._path = path.resolve()
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Not touch(): closing a file drops the locks that SQLite holds on it in this process.
            if not self._path.exists():
                self._path.touch(mode=0o600)
            self._inode = self._path.stat().st_ino
        except OSError as error:
            raise FopuError(f"Cannot keep data in {path.parent}: {error.strerror}.") from None
        super().__init__(
            sa.create_engine(
                "sqlite://", creator=self._open, poolclass=sa.QueuePool, hide_parameters=True
            ),
            patience,
        )

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            uri=True,
            timeout=self._patience,
            isolation_level=None,
            check_same_thread=False,
        )
        for pragma in self._PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _begin_read(self, connection: sa.Connection) -> None:
        self._require_file()
        connection.exec_driver_sql("BEGIN")

    def _begin_write(self, connection: sa.Connection) -> None:
        self._require_file()
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        # Before SQLite 3.51.3, a checkpoint beside another process's write could corrupt the file:
        # https://sqlite.org/wal.html#walresetbug. A commit checkpoints after it drops its own lock.
        lock = filelock.FileLock(self._path.with_name("writer.lock"))
        try:
            lock.acquire(self._patience, poll_interval=0.002)
        except OSError as error:  # a timeout is one too
            reason = error.strerror or "it does not answer"
            raise StorageError(f"The database cannot be used: {reason}") from None
        try:
            yield
        finally:
            lock.release()

    def _require_file(self) -> None:
        # SQLite would go on writing to a deleted file, and we would acknowledge those events.
        try:
            present = self._path.stat().st_ino == self._inode
        except OSError:
            present = False
        if not present:
            raise StorageError("The database cannot be used: its file was removed or replaced")

    @contextmanager
    def leadership(self) -> Iterator[Callable[[], object] | None]:
        lock = filelock.FileLock(self._path.with_name("learner.lock"), blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            yield None
            return
        except OSError as error:
            raise StorageError(f"The learner's lock cannot be taken: {error.strerror}") from None
        try:
            yield self._require_file
        finally:
            lock.release()

    def scrub(self) -> bool:
        with self._alone(), self._connect() as connection:
            # Writers wait while this waits for readers, and a backup reads for minutes.
            connection.exec_driver_sql("PRAGMA busy_timeout = 50")
            try:
                busy, _, _ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * self._patience:.0f}")
        return not busy
