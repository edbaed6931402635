"""PostgreSQL, which several replicas share. Its autovacuum clears erased rows."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
import sqlalchemy as sa

from fopu._service.background import Job, in_background
from fopu._service.storage.database import Database, StorageError

_WRITER_LOCK, _LEADER_LOCK = 0x666F7075_01, 0x666F7075_02

# A commit is acknowledged to a platform, so it must be on disk whatever the server's default.
_SESSION = (
    "SET lock_timeout = '20s'; SET idle_in_transaction_session_timeout = '60s';"
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
# The server ends the leader's session once that falls silent. Keepalives would only reach a pooler.
_END_WHEN_SILENT = (
    "SELECT set_config(name, '30s', false) FROM pg_settings "
    "WHERE name = 'idle_session_timeout'"  # since PostgreSQL 14
)
_CLIENT = {"connect_timeout": "3", "tcp_user_timeout": "15000", "application_name": "fopu"}


class _Connection(psycopg.Connection[Any]):
    """A frozen server's machine still answers keepalives, so only a deadline of ours notices."""

    patience = float("inf")

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        deadline = time.monotonic() + self.patience

        def within_deadline() -> Any:
            try:
                waiting = next(gen)
                while time.monotonic() < deadline:
                    waiting = gen.send((yield waiting))
            except StopIteration as done:
                return done.value
            self.pgconn.finish()
            raise psycopg.OperationalError("it does not answer")

        return super().wait(within_deadline(), *arguments, **options)


class PostgreSQL(Database):
    _BEGIN_READ = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    # Left alone, a later key could commit first and the learner's cursor would skip a row.
    _BEGIN_WRITE = f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"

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

    @contextmanager
    def leadership(self) -> Iterator[Callable[[], object] | None]:
        def confirm() -> None:
            if not pinging.is_alive():
                raise StorageError("the learner's session has ended")

        with self._connect() as session:
            session.execution_options(isolation_level="AUTOCOMMIT")
            if not session.scalar(sa.select(sa.func.pg_try_advisory_lock(_LEADER_LOCK))):
                yield None
                return
            try:
                session.exec_driver_sql(_END_WHEN_SILENT)
                with in_background(_ping(session)) as pinging:
                    yield confirm
            finally:
                session.invalidate()  # closing the session releases the lock


def _ping(session: sa.Connection) -> Job:
    with suppress(sa.exc.SQLAlchemyError):
        while True:
            yield 1
            session.exec_driver_sql("SELECT 1")
