"""The connector's own file: its place, a record of each post, and the actions still to take."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.record import Record

Note = TypeVar("Note", bound=BaseModel)

_FORMAT = 1
_SETUP = f"""
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS records (post TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS actions (post TEXT UNIQUE, remove BOOLEAN NOT NULL, why TEXT NOT NULL);
PRAGMA user_version = {_FORMAT};
"""
_SAVE_RECORD = """INSERT INTO records VALUES (?, ?)
ON CONFLICT (post) DO UPDATE SET record = excluded.record WHERE record != excluded.record"""


class Action(NamedTuple):
    post: str
    remove: bool
    why: str


class Memory:
    """One process at a time holds the file."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        self._path = path
        with self._explained():
            self._database = sqlite3.connect(path, timeout=0)
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON;"
                "PRAGMA journal_mode = TRUNCATE; BEGIN EXCLUSIVE; COMMIT"
            )
            if self._database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise FopuError(f"{path} was written by a newer fopu. Upgrade fopu.")
            self._database.executescript(_SETUP)

    def close(self) -> None:
        self._database.close()

    def note(self, name: str, shape: type[Note]) -> Note:
        """Its defaults, if none was saved."""
        return self._read(shape, "SELECT value FROM notes WHERE name = ?", name)

    def record(self, post: str) -> Record:
        return self._read(Record, "SELECT record FROM records WHERE post = ?", post)

    def next_action(self) -> Action | None:
        found = self._database.execute("SELECT * FROM actions ORDER BY rowid LIMIT 1").fetchone()
        return Action(*found) if found else None

    def save(
        self,
        records: Mapping[str, Record] = {},
        *,
        queued: Iterable[Action] = (),
        done: Action | None = None,
        **notes: BaseModel,
    ) -> None:
        """All of it, or none. What is `queued` goes last, even if it is in the queue already."""
        with self._explained(), self._database as database:
            for name, note in notes.items():
                database.execute("REPLACE INTO notes VALUES (?, ?)", [name, note.model_dump_json()])
            for post, record in records.items():
                if (content := record.model_dump_json(exclude_defaults=True)) != "{}":
                    database.execute(_SAVE_RECORD, [post, content])
            database.executemany("REPLACE INTO actions VALUES (?, ?, ?)", queued)
            if done:
                database.execute("DELETE FROM actions WHERE post = ?", [done.post])

    def _read(self, shape: type[Note], query: str, key: str) -> Note:
        found = self._database.execute(query, [key]).fetchone()
        return shape.model_validate_json(found[0] if found else "{}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise FopuError(f"Another connector is using {self._path}.") from None
            raise FopuError(f"Cannot keep the place in {self._path}: {error}.") from None
