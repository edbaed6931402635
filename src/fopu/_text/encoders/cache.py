"""Vectors kept by text, in memory and on disk, so that a slow network sees each text once."""

import hashlib
import os
import sqlite3
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from fopu._base.arrays import Vectors
from fopu._base.errors import FopuWarning

_KEYS_PER_QUERY = 500
_TEXTS_PER_COMMIT = 512
_LOCK_WAIT_SECONDS = 60.0
_BYTES_IN_MEMORY = 64 * 2**20


def cache_folder() -> Path | None:
    """`$FOPU_CACHE`, or the user's cache folder. `FOPU_CACHE=off` keeps nothing on disk."""
    chosen = os.environ.get("FOPU_CACHE")
    if chosen == "off":
        return None
    return Path(chosen) if chosen else user_cache_path("fopu")


class VectorCache:
    """One SQLite file for each encoder, safe for several processes. It holds no text, only hashes.

    `identity` must change whenever the vectors would: with the model, its pooling or its length.
    The latest vectors are also in this object's memory, which is all that the service has.
    """

    def __init__(self, identity: str, width: int) -> None:
        self._name = f"vectors-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.sqlite"
        self._width = width
        self._latest: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def vectors(self, texts: Sequence[str], compute: Callable[[list[str]], Vectors]) -> Vectors:
        """A row for each text; `compute` gets the new ones, in batches of similar length."""
        keys = [_key(text) for text in texts]
        with self._lock:
            known = {key: self._latest[key] for key in keys if key in self._latest}
        known |= self._read(list(set(keys) - known.keys()))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        by_length = sorted(new, key=lambda key: len(new[key]))
        for start in range(0, len(by_length), _TEXTS_PER_COMMIT):
            batch = by_length[start : start + _TEXTS_PER_COMMIT]
            computed = compute([new[key] for key in batch]).astype("<f4")
            fresh = {key: row.tobytes() for key, row in zip(batch, computed, strict=True)}
            self._write(fresh)
            known |= fresh
        self._remember(known)
        joined = bytearray().join(known[key] for key in keys)
        return np.frombuffer(joined, "<f4").reshape(len(keys), self._width)

    def _remember(self, vectors: dict[bytes, bytes]) -> None:
        with self._lock:
            for key, vector in vectors.items():
                self._latest[key] = vector
                self._latest.move_to_end(key)
            while len(self._latest) * 4 * self._width > _BYTES_IN_MEMORY:
                self._latest.popitem(last=False)

    def _read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        if not keys or (folder := cache_folder()) is None:
            return found
        try:
            with closing(self._connect(folder)) as database:
                for start in range(0, len(keys), _KEYS_PER_QUERY):
                    batch = keys[start : start + _KEYS_PER_QUERY]
                    marks = ",".join("?" * len(batch))
                    query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
                    found.update(database.execute(query, batch))
        except (sqlite3.Error, OSError) as error:
            _warn_unusable(folder, error)
        return {key: row for key, row in found.items() if len(row) == 4 * self._width}

    def _write(self, vectors: dict[bytes, bytes]) -> None:
        if (folder := cache_folder()) is None:
            return
        try:
            with closing(self._connect(folder)) as database, database:
                database.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors.items())
        except (sqlite3.Error, OSError) as error:
            _warn_unusable(folder, error)

    def _connect(self, folder: Path) -> sqlite3.Connection:
        folder.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(folder / self._name, timeout=_LOCK_WAIT_SECONDS)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return database


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _warn_unusable(folder: Path, error: Exception) -> None:
    message = f"Vectors are not cached: {folder} is unusable ({error}). $FOPU_CACHE names another."
    warnings.warn(message, FopuWarning, stacklevel=2)
