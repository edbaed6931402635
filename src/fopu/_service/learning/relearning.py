"""Teach an earlier version all that came after it, with each post as it stands now."""

from collections.abc import Iterator

import sqlalchemy as sa

from fopu._service.learning.items import read_items
from fopu._service.learning.lessons import POSTS_PER_LESSON, Lesson
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database, in_chunks
from fopu._service.storage.schema import lessons, posts
from fopu._service.storage.versions import Version


def lessons_after(database: Database, base: Version | None, cursor: int) -> Iterator[Lesson]:
    """The news of posts that `base` knows, and then the posts that it does not: all, for None."""
    if base is None:
        yield from _posts_between(database, 0, cursor)
        return
    corrected: set[int] = set()
    written = sa.select(lessons.c.content).where(lessons.c.number > base.lesson)
    with database.read() as connection:
        for content in connection.scalars(written.execution_options(yield_per=100)):
            corrected.update(key for key, *_ in content["correct"])
    for keys in in_chunks(
        sorted(key for key in corrected if key <= base.post_cursor), POSTS_PER_LESSON
    ):
        with database.read() as connection:
            items = read_items(connection, among(posts.c.key, keys))
        yield Lesson(correct=items)
    yield from _posts_between(database, base.post_cursor, cursor)


def _posts_between(database: Database, after: int, last: int) -> Iterator[Lesson]:
    while True:
        remaining = sa.select(posts.c.key).where(
            posts.c.key.between(after + 1, last), posts.c.text.is_not(None)
        )
        next_ = remaining.order_by(posts.c.key).limit(POSTS_PER_LESSON).correlate(None)
        with database.read() as connection:
            items = read_items(connection, posts.c.key.in_(next_))
        if not items:
            return
        yield Lesson(learn=[item for item in items if not item.standing.is_draft])
        after = items[-1].key
