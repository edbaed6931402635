"""Find the posts of a flood: one text, sent over and over, that no verdict has decided yet."""

from collections import Counter
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from fopu._core.window.copies import Copies, Sketches, near_copies, sketch
from fopu._service.learning.brigades import FEWEST_POSTS, Finding
from fopu._service.learning.items import Item, read_items
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import outcomes, posts, progress
from fopu._text import Texts, tokenize
from fopu._text.markup import visible

_POSTS_READ = 5_000
_MOST_AT_ONCE = 3
_MOST_POSTS = 10_000


class Floods:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            last = connection.execute(sa.select(progress.c.scored_cursor)).scalar_one()
            recent = posts.c.key.between(last - _POSTS_READ + 1, last)
            self._posts = read_items(connection, recent, outcomes.c.cause != "verdict")

    def again(self, known: Incident) -> Finding:
        """An incident as it stands now. Its copies are left out of the search for new floods."""
        with self._database.read() as connection:
            before = read_items(connection, among(posts.c.key, known.posts))
        copies = self._take_copies_of(before[0].text) if before else []
        return self._finding(list({item.key: item for item in before + copies}.values()))

    def new(self) -> Iterator[Finding]:
        for _ in range(_MOST_AT_ONCE):
            counter = Copies()
            counter.weigh(_sketches([item.text for item in self._posts]))
            if not (flood := counter.recent_flood(_POSTS_READ)):
                return
            finding = self._finding(self._take_copies_of(self._posts[-1 - flood.posts_since].text))
            if len(finding.posts) >= FEWEST_POSTS:
                yield finding

    def _take_copies_of(self, text: str) -> list[Item]:
        sketches = _sketches([text, *(item.text for item in self._posts)])
        rows = set(near_copies(sketches[0], sketches[1:]).tolist())
        copies = [self._posts[row] for row in sorted(rows)]
        self._posts = [item for row, item in enumerate(self._posts) if row not in rows]
        return copies

    def _finding(self, items: Sequence[Item]) -> Finding:
        unjudged = [item for item in items if item.standing.verdict is None][:_MOST_POSTS]
        keys = [item.key for item in unjudged]
        with self._database.read() as connection:
            since = connection.scalar(
                sa.select(posts.c.received).where(among(posts.c.key, keys[:1]))
            )
        accounts = Counter(account for item in unjudged for account in item.standing.reports)
        return Finding(None, since or 0, keys, dict(accounts))


def _sketches(texts: list[str]) -> Sketches:
    tokens = tokenize(visible(Texts.of(texts), "auto").own)
    return sketch(tokens.text_starts, tokens.hashes)
