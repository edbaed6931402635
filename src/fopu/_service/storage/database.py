"""One way to read and write, whichever database is behind it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa
from sqlalchemy import exc

from fopu._base.errors import FopuError

REVISION = "0004"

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


def in_chunks(values: Iterable[_Value], size: int = 1_000) -> Iterator[list[_Value]]:
    rest = iter(values)
    while chunk := list(islice(rest, size)):
        yield chunk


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
