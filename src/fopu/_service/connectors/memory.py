"""The connector's own file: its place, a record of each post, and the actions still to take."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fopu._base.errors import FopuError
from fopu._service.connectors.record import Record

_FORMAT = 1
_SETUP = f"""
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS records (post TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS actions (post TEXT UNIQUE, remove BOOLEAN NOT NULL, why TEXT NOT NULL);
PRAGMA user_version = {_FORMAT};
"""


class Action(NamedTuple):
    post: str
    remove: bool
    why: str


class Memory:
    """One process at a time holds the file. What is written counts only within `step`."""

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

    @contextmanager
    def step(self) -> Iterator[None]:
        """Keep all that is written within, or none of it."""
        with self._explained(), self._database:
            yield

    def note(self, name: str) -> str:
        """A JSON object, which is empty if none was saved."""
        found = self._database.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return str(found[0]) if found else "{}"

    def save_note(self, name: str, value: str) -> None:
        self._database.execute("REPLACE INTO notes VALUES (?, ?)", [name, value])

    def record(self, post: str) -> Record | None:
        query = "SELECT record FROM records WHERE post = ?"
        found = self._database.execute(query, [post]).fetchone()
        return Record.model_validate_json(found[0]) if found else None

    def save_record(self, post: str, record: Record) -> None:
        if (content := record.model_dump_json(exclude_defaults=True)) != "{}":
            self._database.execute(
                "INSERT INTO records VALUES (?, ?) ON CONFLICT (post) "
                "DO UPDATE SET record = excluded.record WHERE record != excluded.record",
                [post, content],
            )

    def next_action(self) -> Action | None:
        found = self._database.execute("SELECT * FROM actions ORDER BY rowid LIMIT 1").fetchone()
        return Action(*found) if found else None

    def queue(self, action: Action) -> None:
        """Put it last, even if it is in the queue already."""
        self.unqueue(action)
        self._database.execute("INSERT INTO actions VALUES (?, ?, ?)", action)

    def unqueue(self, action: Action) -> None:
        self._database.execute("DELETE FROM actions WHERE post = ?", [action.post])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise FopuError(f"Another connector is using {self._path}.") from None
            raise FopuError(f"Cannot keep the place in {self._path}: {error}.") from None
