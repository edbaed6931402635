"""Vectors kept by text, in memory and on disk, so that a slow network sees each text once."""

import hashlib
import os
import sqlite3
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from fopu._base.arrays import Vectors
from fopu._base.errors import FopuWarning

_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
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
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        with self._lock:
            known = {key: self._latest[key] for key in keys if key in self._latest}
            for key in known:
                self._latest.move_to_end(key)
        if missing := [(key, 4 * self._width) for key in set(keys) - known.keys()]:
            known |= self._run("SELECT * FROM vectors WHERE key=? AND length(vector)=?", missing)
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        by_length = sorted(new, key=lambda key: len(new[key]))
        for start in range(0, len(by_length), _TEXTS_PER_COMMIT):
            batch = by_length[start : start + _TEXTS_PER_COMMIT]
            computed = compute([new[key] for key in batch]).astype("<f4")
            fresh = {key: row.tobytes() for key, row in zip(batch, computed, strict=True)}
            self._run("REPLACE INTO vectors VALUES (?, ?)", fresh.items())
            known |= fresh
        with self._lock:
            self._latest.update(known)
            while len(self._latest) * 4 * self._width > _BYTES_IN_MEMORY:
                self._latest.popitem(last=False)
        joined = bytearray().join(known[key] for key in keys)
        return np.frombuffer(joined, "<f4").reshape(len(keys), self._width)

    def _run(self, statement: str, rows: Iterable[Sequence[object]]) -> dict[bytes, bytes]:
        """Once for each row, in one transaction. Returns all the vectors that it finds."""
        if (folder := cache_folder()) is None:
            return {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(folder / self._name, _LOCK_WAIT_SECONDS)) as file, file:
                file.execute(_TABLE)
                file.execute("BEGIN")
                return dict(found for row in rows for found in file.execute(statement, row))
        except (sqlite3.Error, OSError) as error:
            cause = f"{folder} is unusable ({error}). $FOPU_CACHE names another."
            warnings.warn(f"Vectors are not cached: {cause}", FopuWarning, stacklevel=2)
            return {}
