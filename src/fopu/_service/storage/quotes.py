"""The stored posts, to look quotes up in."""

import math
import threading
from contextlib import suppress

import sqlalchemy as sa

from fopu._service.storage import Database, StorageError
from fopu._service.storage.schema import posts
from fopu._text import Texts
from fopu._text.written import BYTES_REMEMBERED, Written


class StoredPosts:
    """It reads the database only when it is asked, and does without it while that is down."""

    def __init__(self, database: Database) -> None:
        self._database, self._asking = database, threading.Lock()
        self._written, self._last = Written("auto"), 0

    def unwritten(self, quote: str, before: float = math.inf) -> str:
        """The sentences of `quote` that stand in no post with a key below `before`."""
        with self._asking:
            with suppress(StorageError):
                self._catch_up()
            return self._written.unwritten(quote, before)

    def _catch_up(self) -> None:
        unread = posts.c.key > self._last, posts.c.text.is_not(None)
        listing = sa.select(posts.c.key, posts.c.text).where(*unread)
        newest_first = listing.order_by(posts.c.key.desc()).execution_options(yield_per=1000)
        new, size = {}, 0
        with self._database.read() as tx, tx.execute(newest_first) as rows:
            for key, text in rows:
                new[key] = text.decode()
                if (size := size + len(text)) > BYTES_REMEMBERED:
                    break
        if keys := sorted(new):
            self._written.add(Texts.of(map(new.get, keys)), keys)
            self._last = keys[-1]
