"""Find the posts of a flood: one text, sent over and over, that no verdict has decided yet."""

from collections import Counter
from collections.abc import Iterator

from fopu._core.window.copies import Copies, Sketches, near_copies, sketch
from fopu._service.learning.items import read_items
from fopu._service.storage import Database, among
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import outcomes, posts
from fopu._text import Texts, tokenize
from fopu._text.markup import visible

_POSTS_READ = 5_000
_MOST_AT_ONCE = 3
_MOST_POSTS = 10_000


class Floods:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as tx:
            recent = outcomes.c.post > tx.progress.scored_cursor - _POSTS_READ
            keys = tx.find(outcomes.c.post, recent, outcomes.c.cause != "verdict")
            self._texts = tx.texts(posts.c.key, among(posts.c.key, keys))

    def again(self, known: Incident) -> Incident:
        """An incident as it stands now. Its copies are left out of the search for new floods."""
        with self._database.read() as tx:
            before = list(tx.texts(posts.c.key, among(posts.c.key, known.posts)).values())
        return self._flood(known.posts + (self._take_copies_of(before[0]) if before else []))

    def new(self) -> Iterator[Incident]:
        for _ in range(_MOST_AT_ONCE):
            counter, texts = Copies(), list(self._texts.values())
            counter.weigh(_sketches(texts))
            if not (flood := counter.recent_flood(_POSTS_READ)):
                return
            yield self._flood(self._take_copies_of(texts[-1 - flood.posts_since]))

    def _take_copies_of(self, text: str) -> list[int]:
        keys, sketches = list(self._texts), _sketches([text, *self._texts.values()])
        copies = {keys[row] for row in near_copies(sketches[0], sketches[1:]).tolist()}
        self._texts = {key: text for key, text in self._texts.items() if key not in copies}
        return list(copies)

    def _flood(self, keys: list[int]) -> Incident:
        with self._database.read() as tx:
            unjudged = [it for it in read_items(tx, keys) if it.standing.verdict is None]
            del unjudged[_MOST_POSTS:]
            keys = [item.key for item in unjudged]
            since = min(tx.find(posts.c.received, among(posts.c.key, keys)), default=0)
        accounts = Counter(name for item in unjudged for name in item.standing.reports)
        return Incident("flood", None, since, keys, dict(accounts))


def _sketches(texts: list[str]) -> Sketches:
    tokens = tokenize(visible(Texts.of(texts), "auto").own)
    return sketch(tokens.text_starts, tokens.hashes)
