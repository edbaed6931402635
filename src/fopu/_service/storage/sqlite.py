"""SQLite, for one server and its learner."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import filelock
import sqlalchemy as sa

from fopu._base.errors import FopuError
from fopu._service.storage.database import Database, StorageError
from fopu._service.storage.transaction import Transaction

SQLITE_NAME = "fopu.sqlite"

# On macOS, a plain fsync leaves data in the drive's cache.
_PRAGMAS = f"""
    PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {64 * 2**20};
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"""


class SQLite(Database):
    _BEGIN_READ, _BEGIN_WRITE = "BEGIN", "BEGIN IMMEDIATE"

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
        engine = sa.create_engine(
            "sqlite://", creator=self._open, poolclass=sa.QueuePool, hide_parameters=True
        )
        super().__init__(engine, patience)

    @contextmanager
    def leadership(self) -> Iterator[Callable[[], object] | None]:
        with self._lock("learner.lock", patience=0) or nullcontext() as held:
            yield self._require_file if held else None

    def scrub(self) -> bool:
        with self._alone(), self._connect() as tx:
            # Writers wait while this waits for readers, and a backup reads for minutes.
            tx.exec_driver_sql("PRAGMA busy_timeout = 50")
            try:
                busy, _, _ = tx.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
            finally:
                tx.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * self._patience:.0f}")
        return not busy

    def _open(self) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, timeout=self._patience, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(_PRAGMAS)
        return connection

    @contextmanager
    def _connect(self) -> Iterator[Transaction]:
        self._require_file()
        with super()._connect() as tx:
            yield tx

    def _alone(self) -> AbstractContextManager[object]:
        # Before SQLite 3.51.3, a checkpoint beside another process's write could corrupt the file:
        # https://sqlite.org/wal.html#walresetbug. A commit checkpoints after it drops its own lock.
        if lock := self._lock("writer.lock", self._patience):
            return lock
        raise StorageError

    def _lock(self, name: str, patience: float) -> AbstractContextManager[object] | None:
        """A lock that is held until its block ends. None if another process keeps it."""
        try:
            return filelock.FileLock(self._path.with_name(name)).acquire(patience, 0.002)
        except filelock.Timeout:
            return None
        except OSError as error:
            raise StorageError(error.strerror) from None

    def _require_file(self) -> None:
        # SQLite would go on writing to a deleted file, and we would acknowledge those events.
        with suppress(OSError):
            if self._path.stat().st_ino == self._inode:
                return
        raise StorageError("its file was removed or replaced")
