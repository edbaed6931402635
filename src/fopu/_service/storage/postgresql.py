"""PostgreSQL, which several replicas share."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import psycopg
import sqlalchemy as sa

from fopu._service.storage.database import Database, StorageError

_WRITER_LOCK, _LEADER_LOCK = 0x666F7075_01, 0x666F7075_02
_TAKEOVER_SECONDS = 30

# A commit is acknowledged to a platform, so it must be on disk whatever the server's default.
_SESSION = (
    "SET lock_timeout = '20s'; SET idle_in_transaction_session_timeout = '60s';"
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
_CLIENT = {"connect_timeout": "3", "tcp_user_timeout": "15000", "application_name": "fopu"}
_unhurried = ContextVar("unhurried", default=False)


class _Connection(psycopg.Connection[Any]):
    """A frozen server's machine still answers keepalives, so only a deadline of ours notices."""

    patience = float("inf")

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        deadline = time.monotonic() + self.patience

        def within_deadline() -> Any:
            try:
                waiting = next(gen)
                while _unhurried.get() or time.monotonic() < deadline:
                    waiting = gen.send((yield waiting))
            except StopIteration as done:
                return done.value
            self.pgconn.finish()
            raise psycopg.OperationalError("it does not answer")

        return super().wait(within_deadline(), *arguments, **options)


class PostgreSQL(Database):
    def __init__(self, url: sa.URL, patience: float) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_CLIENT, **url.query})
        engine = sa.create_engine(
            url, pool_pre_ping=True, pool_timeout=patience, hide_parameters=True
        )

        @sa.event.listens_for(engine, "do_connect")
        def open_(_dialect: object, _record: object, arguments: Any, options: Any) -> _Connection:
            connection = _Connection.connect(*arguments, **options)
            connection.patience = patience
            connection.execute(_SESSION)
            connection.commit()
            return connection

        super().__init__(engine, patience)

    def migrate(self) -> None:
        token = _unhurried.set(True)
        try:
            super().migrate()
        finally:
            _unhurried.reset(token)

    def _begin_read(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def _begin_write(self, connection: sa.Connection) -> None:
        # Left alone, a later key could commit first and the learner's cursor would skip a row.
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    @contextmanager
    def leadership(self) -> Iterator[Callable[[], object] | None]:
        with self._connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            if not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_LEADER_LOCK))):
                yield None
                return
            try:
                with _kept_alive(connection) as confirm:
                    yield confirm
            finally:
                connection.invalidate()  # closing the session releases the lock

    def scrub(self) -> bool:
        return True  # PostgreSQL's autovacuum clears erased rows


@contextmanager
def _kept_alive(connection: sa.Connection) -> Iterator[Callable[[], None]]:
    """Have the server end the session once we fall silent. Keepalives would only reach a pooler."""
    connection.exec_driver_sql(
        f"SELECT set_config(name, '{_TAKEOVER_SECONDS}s', false) FROM pg_settings "
        "WHERE name = 'idle_session_timeout'"  # since PostgreSQL 14
    )
    stop = threading.Event()

    def ping() -> None:
        with suppress(sa.exc.SQLAlchemyError):
            while not stop.wait(1):
                connection.exec_driver_sql("SELECT 1")

    def confirm() -> None:
        if not thread.is_alive():
            raise StorageError("The database cannot be used: the learner's session has ended")

    thread = threading.Thread(target=ping, name="leadership", daemon=True)
    thread.start()
    try:
        yield confirm
    finally:
        stop.set()
        thread.join()
