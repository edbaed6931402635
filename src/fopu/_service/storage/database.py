"""One way to read and write, whichever database is behind it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

import sqlalchemy as sa

from fopu._base.errors import FopuError
from fopu._service.storage.transaction import Row, Transaction


class StorageError(FopuError):
    """The database is full, gone or unreachable. The message holds no text of any post."""

    def __init__(self, reason: str | None = None) -> None:
        super().__init__(f"The database cannot be used: {reason or 'it does not answer'}")


class Database(ABC):
    """Readers see one moment. Writers take turns, and what they commit is on disk."""

    _BEGIN_READ: str
    _BEGIN_WRITE: str

    def __init__(self, engine: sa.Engine, patience: float) -> None:
        self._engine, self._patience = engine, patience
        # Our own threads queue here, which is fairer and quicker than polling the database's lock.
        self._turn = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._connect() as tx:
            tx.exec_driver_sql(self._BEGIN_READ)
            yield tx

    @contextmanager
    def write(self, actor: str | None = None) -> Iterator[Transaction]:
        if not self._turn.acquire(timeout=self._patience):
            raise StorageError
        try:
            with self._alone(), self._connect() as tx:
                tx.actor = actor
                tx.exec_driver_sql(self._BEGIN_WRITE)
                yield tx
                tx.commit()
        finally:
            self._turn.release()

    def progress(self) -> Row:
        with self.read() as tx:
            return tx.progress

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def leadership(self) -> AbstractContextManager[Callable[[], object] | None]:
        """Try for the right to learn, which ends with this process however it ends.

        Gives None if another has it, or else a function that raises once it is lost.
        """

    def scrub(self) -> bool:
        """Clear erased texts out of the files, as far as a client can. False means try again."""
        return True

    @contextmanager
    def _connect(self) -> Iterator[Transaction]:
        try:
            with closing(Transaction(self._engine)) as tx:
                yield tx
        except sa.exc.DBAPIError as error:
            # Later lines of a driver's message may quote the row.
            raise StorageError(str(error.orig).partition("\n")[0]) from None
        except sa.exc.TimeoutError:
            raise StorageError from None

    def _alone(self) -> AbstractContextManager[object]:
        """Keep other processes from writing, where the database's own lock is not enough."""
        return nullcontext()
