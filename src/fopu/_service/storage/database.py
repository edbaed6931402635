"""One way to read and write, whichever database is behind it."""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import filelock
import sqlalchemy as sa
from sqlalchemy import exc

from fopu._base.errors import FopuError, require
from fopu._service.settings import Settings

REVISION = "0003"
SQLITE_NAME = "fopu.sqlite"
PATIENCE_SECONDS = 5  # for one statement, or for a turn to write, while a request waits

Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"
_Value = TypeVar("_Value")


class StorageError(FopuError):
    """The database is full, gone or unreachable. The message holds no text of any post."""


class Database(ABC):
    """Readers see one moment. Writers take turns, and what they commit is on disk."""

    def __init__(self, engine: sa.Engine, patience: float) -> None:
        self._engine, self._patience = engine, patience
        # Our own threads queue here, which is fairer and quicker than polling the database's lock.
        self._turn = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            self._begin_read(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        if not self._turn.acquire(timeout=self._patience):
            raise StorageError("The database cannot be used: it does not answer")
        try:
            with self._alone(), self._connect() as connection:
                self._begin_write(connection)
                yield connection
                connection.commit()
        finally:
            self._turn.release()

    def migrate(self) -> None:
        """Create the tables, or bring older ones up to date."""
        with self.write() as connection:
            tables = sa.inspect(connection).get_table_names()
            if "alembic_version" in tables:
                if (
                    connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
                    == REVISION
                ):
                    return
            elif tables:
                raise FopuError("The database holds another program's tables. Use an empty one.")
            _upgrade(connection)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except exc.DBAPIError as error:
            # Later lines of a driver's message may quote the row.
            reason = str(error.orig).partition("\n")[0]
            raise StorageError(f"The database cannot be used: {reason}") from None
        except exc.TimeoutError:
            raise StorageError("The database cannot be used: it does not answer") from None

    def _alone(self) -> AbstractContextManager[object]:
        """Keep other processes from writing, where the database's own lock is not enough."""
        return nullcontext()

    @abstractmethod
    def _begin_read(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def _begin_write(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def leadership(self) -> AbstractContextManager[Callable[[], object] | None]:
        """Try for the right to learn, which ends with this process however it ends.

        Gives None if another has it, or else a function that raises once it is lost.
        """

    @abstractmethod
    def scrub(self) -> bool:
        """Clear erased texts out of the files, as far as a client can. False means try again."""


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


def in_chunks(values: Iterable[_Value], size: int = 1_000) -> Iterator[list[_Value]]:
    """A statement takes a limited number of values."""
    rest = iter(values)
    while chunk := list(islice(rest, size)):
        yield chunk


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


def _upgrade(connection: sa.Connection) -> None:
    # Imported here because it is slow, and most starts need no migration.
    from alembic import command, config, util

    setup = config.Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    setup.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        command.upgrade(setup, REVISION)
    except util.CommandError:
        raise FopuError(
            "The database was written by a newer fopu, or by another program. Upgrade fopu."
        ) from None
