"""Page through Discourse's lists of reviews and posts.

Neither list can be asked what changed. So each round reads what is new, and then reads two
older pages again: one of a lap through the recent past, and one of a lap through everything.
"""

import logging
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self

from pydantic import AwareDatetime, BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.discourse import acting
from fopu._service.connectors.discourse.mapping import (
    FLAGGED_POSTS,
    Forum,
    Post,
    Posts,
    Reviews,
    Topic,
    Version,
)
from fopu._service.connectors.facts import Erased, Fact, Removed
from fopu._service.connectors.memory import Action, Memory
from fopu._service.connectors.platform import Mode, Page
from fopu._service.connectors.record import Record
from fopu._service.connectors.remote import (
    Ignored,
    RefusedError,
    Remote,
    Shape,
    address,
    secret,
    site_of,
)
from fopu._service.deeds import Deed, Power
from fopu._service.settings import DAY, MINUTE

logger = logging.getLogger("fopu")

_RECENT_REVIEWS_SECONDS = 3 * DAY
_RECENT_POSTS = 1_000
# Discourse lists the newest posts first, but the model must learn the oldest first. So posts are
# read this many at a time, and then reversed.
_STRETCH = 2_000
# In every version, a page covers at least this many post numbers below the one asked for.
_SURELY_LISTED = 49
_MOST_VERSIONS = 10  # that are read of a flagged post
_POSTS_PLACED = 50_000  # whose numbers in their topics are remembered, to find a reply's parent
_UNLISTED_SECONDS = 15 * MINUTE  # between looks at a post in an unlisted topic


class _User(BaseModel):
    id: int
    admin: bool = False
    moderator: bool = False


class _Session(BaseModel):
    current_user: _User


class _Revision(BaseModel):
    created_at: AwareDatetime


class _ReviewCursor(BaseModel):
    """A time and not an offset, which would slip whenever a review is deleted."""

    at: datetime
    passed: int = 0  # how many of that very moment were read

    @classmethod
    def of(cls, moment: float) -> Self:
        return cls(at=datetime.fromtimestamp(moment, UTC))


class Place(BaseModel):
    start: int | None = None  # posts up to this number came before the history
    read: int = 0
    highest: int = 0  # that is known to exist
    post_laps: dict[str, int] = {}
    reviews: dict[str, _ReviewCursor] = {}


class Discourse:
    kind, place_type = "discourse", Place

    def __init__(
        self,
        url: str,
        environment: Mapping[str, str],
        per_minute: int,
        skipped_categories: Collection[int] = (),
    ) -> None:
        key = secret(environment, "DISCOURSE_API_KEY")
        user = secret(environment, "DISCOURSE_API_USERNAME")
        if not (key and user):
            raise FopuError(
                "Set DISCOURSE_API_KEY, and DISCOURSE_API_USERNAME to the moderator's account "
                "that the key belongs to."
            )
        headers = {"Api-Key": key, "Api-Username": user, "Accept": "application/json"}
        self.remote = Remote("Discourse", address(url, "The forum's URL"), headers, per_minute)
        self._forum = Forum(
            str(self.remote.url).rstrip("/"), site_of(self.remote.url), 0, skipped_categories
        )
        self._placed: dict[tuple[int, int], int] = {}  # a post's id, by its topic and number there
        self._unlisted: dict[int, float] = {}  # when to look at each such post again

    def check(self, mode: Mode) -> list[str]:
        try:
            user = self.remote.get(_Session, "/session/current.json").current_user
        except RefusedError as refusal:
            if refusal.status not in (401, 403):
                raise
            return [
                "Discourse refuses DISCOURSE_API_KEY. It must belong to DISCOURSE_API_USERNAME, "
                "and its scope must be Global, or Read-only if the connector only watches."
            ]
        self._forum = replace(self._forum, account=user.id)
        missing = []
        if not (user.moderator or user.admin):
            missing.append("DISCOURSE_API_USERNAME cannot see flags: make it a moderator.")
        if mode != Mode.WATCH and not self._may_write():
            missing.append("DISCOURSE_API_KEY cannot flag: --act needs a key of Global scope.")
        if mode == Mode.REMOVE:
            logger.warning("%s", acting.UNLISTING)
        return missing

    def read(self, place: Place, since: float, memory: Memory) -> Iterator[Page]:
        if place.start is None:
            place.start = place.read = self._last_number_before(since)
        yield from self._read_reviews(place, since, memory)
        yield from self._read_posts(place, memory)

    def act(self, action: Action) -> bool:
        acting.flag(self.remote, action)
        return action.remove

    def powers(self) -> list[Power]:
        return [acting.power(f"{self._forum.site}/p/")]

    def carry_out(self, post: str, deed: Deed, memory: Memory) -> str:
        return acting.carry_out(self.remote, post, deed)

    def _may_write(self) -> bool:
        """Send a flag that names no post. A key that may flag gets 400, and any other 403."""
        try:
            self.remote.call(Ignored, "POST", "/post_actions.json")
        except RefusedError as refusal:
            return refusal.status != 403
        return True

    def _last_number_before(self, since: float) -> int:
        low, high = 0, max((post.id for post in self._list()), default=0)
        while since and low < high:
            middle = (low + high + 1) // 2
            listed = [post for post in self._list(middle + 1) if post.id <= middle]
            if any(post.created_at.timestamp() >= since for post in listed):
                high = middle - 1
            else:
                low = middle
        return low

    def _read_reviews(self, place: Place, since: float, memory: Memory) -> Iterator[Page]:
        def page_of(reviews: Reviews) -> Page:
            numbers = (review.number for review in self._forum.public(reviews))
            place.highest = max([place.highest, *numbers])
            return Page(self._reviewed(reviews, place.start or 0, memory))

        new = place.reviews.setdefault("new", _ReviewCursor.of(since))
        while (reviews := self._next_reviews(new)).meta.load_more_reviewables:
            yield page_of(reviews)
        yield page_of(reviews)

        starts = {"recent": max(since, time.time() - _RECENT_REVIEWS_SECONDS), "all": since}
        for lap, start in starts.items():
            reviews = self._next_reviews(place.reviews.setdefault(lap, _ReviewCursor.of(start)))
            if not reviews.meta.load_more_reviewables:
                del place.reviews[lap]
            yield page_of(reviews)

    def _next_reviews(self, cursor: _ReviewCursor) -> Reviews:
        reviews = self._reviews(
            sort_order="created_at_asc", from_date=cursor.at.isoformat(), offset=cursor.passed
        )
        for review in reviews.reviewables:
            cursor.passed = cursor.passed + 1 if review.created_at == cursor.at else 1
            cursor.at = review.created_at
        return reviews

    def _read_posts(self, place: Place, memory: Memory) -> Iterator[Page]:
        start, latest = place.start or 0, self._list()
        place.highest = max([place.highest, *(post.id for post in latest)])
        below_latest = max(min((post.id - 1 for post in latest), default=place.highest), start)
        while place.read < below_latest:
            numbers = range(place.read + 1, min(place.read + _STRETCH, below_latest) + 1)
            listed, top = [], numbers[-1]
            while top >= numbers[0]:
                page, top = self._list_from(top)
                listed += page
            place.read = numbers[-1]
            through = max((post.created_at.timestamp() for post in listed), default=None)
            yield Page(self._compare(numbers, listed, memory), through)
        place.read = max(place.read, place.highest)
        yield Page(self._compare(range(below_latest + 1, place.read + 1), latest, memory))

        for lap, end in {"recent": max(start, below_latest - _RECENT_POSTS), "all": start}.items():
            top = place.post_laps.get(lap, 0)
            if not end < top <= below_latest:
                top = below_latest
            if top > end:
                listed, rest = self._list_from(top)
                place.post_laps[lap] = rest
                yield Page(self._compare(range(max(rest, start) + 1, top + 1), listed, memory))

    def _reviewed(self, reviews: Reviews, after: int, memory: Memory) -> list[Fact]:
        forum, edits = self._forum, list[Fact]()
        for review in forum.public(reviews):
            record = memory.record(forum.id(review.number))
            # A flag must go to the text that was flagged, which may be an edit not yet seen.
            is_edited = record and review.raw and record.is_outdated_by(review.raw)
            if record and is_edited and (post := self._post(review.number)):
                edits += forum.shown(post, None, self._versions(post, record.revisions[-1].at))
        return [*edits, *forum.reviewed(reviews, after)]

    def _compare(self, numbers: range, listed: list[Post], memory: Memory) -> list[Fact]:
        """`listed` has every visible post among `numbers`. Ask what became of the others."""
        facts, found = list[Fact](), {post.id: post for post in listed}
        for number in numbers:
            record = memory.record(self._forum.id(number))
            if number in found:
                facts += self._shown(found[number], record)
            elif record and not record.gone and self._unlisted.get(number, 0) <= time.time():
                facts += self._left_out(number, record, memory)
        return facts

    def _shown(self, post: Post, record: Record | None) -> Iterator[Fact]:
        self._placed[post.topic_id, post.post_number] = post.id
        if len(self._placed) > _POSTS_PLACED:
            self._placed = dict(list(self._placed.items())[_POSTS_PLACED // 2 :])
        if (record and record.revisions and not record.erased) or not self._forum.follows(post):
            return self._forum.shown(post)
        is_flagged = record and record.reports_waiting and post.version > 1
        return self._forum.shown(
            post, self._parent(post), self._versions(post) if is_flagged else ()
        )

    def _left_out(self, number: int, record: Record, memory: Memory) -> list[Fact]:
        """Of a post that was listed or flagged, and that the public list now leaves out."""
        forum, post, facts = self._forum, self._post(number), list[Fact]()
        name = forum.id(number)
        if post is None or post.is_withdrawn:
            return [Erased(name)]
        if not post.removed:
            # Its topic is unlisted, which changes nothing; or has become a private message.
            if not forum.is_public(self._visible(Topic, f"/t/{post.topic_id}.json")):
                return [Erased(name)]
            self._unlisted[number] = time.time() + _UNLISTED_SECONDS
            return list(forum.shown(post)) if record.revisions else []
        if not record.revisions:
            return list(self._shown(post, record))
        if post.reviewable_id:  # a flag that hid it a moment ago must not be missed
            facts += self._reviewed(self._reviews(**{"ids[]": post.reviewable_id}), 0, memory)
        return [*facts, Removed(name, post.removed)]

    def _parent(self, post: Post) -> int | None:
        """A reply names its parent by number. Only for a new reply is that worth a request."""
        if not (number := post.reply_to_post_number):
            return None
        known = self._placed.get((post.topic_id, number))
        if known or post.created_at.timestamp() < time.time() - DAY:
            return known
        parent = self._visible(Post, f"/posts/by_number/{post.topic_id}/{number}.json")
        return parent.id if parent else None

    def _versions(self, post: Post, after: float = 0) -> list[Version]:
        """The post's first text and those since `after`, with the times that they were written.

        `updated_at` will not do for a flagged post, since hiding it moves that too.
        """
        path, found, text = f"/posts/{post.id}", list[Version](), post.raw
        for number in range(post.version, 1, -1)[:_MOST_VERSIONS]:
            if (revision := self._visible(_Revision, f"{path}/revisions/{number}.json")) is None:
                break
            found.insert(0, Version(max(revision.created_at.timestamp(), after), text))
            if found[0].at == after:
                break
            if (older := self._visible(Post, f"{path}.json", version=number - 1)) is None:
                break
            # Where an edit left the text alone, Discourse answers with the latest one.
            text = text if older.raw == post.raw else older.raw
            if number == 2:
                return [Version(0, text), *found]
        if post.version == 1:  # a flagged post gets a version for every edit, so this came first
            return [Version(0, post.raw), Version(after, post.raw)]
        return [Version(0, None), *found] if found else []

    def _reviews(self, **filters: object) -> Reviews:
        return self.remote.get(Reviews, "/review.json", **FLAGGED_POSTS, **filters)

    def _list(self, before: int | None = None) -> list[Post]:
        return self.remote.get(Posts, "/posts.json", before=before).latest_posts

    def _list_from(self, top: int) -> tuple[list[Post], int]:
        """A page from `top` downwards, and the top of the next."""
        listed = self._list(top + 1)
        return listed, min([top - _SURELY_LISTED, *(post.id - 1 for post in listed)])

    def _post(self, number: int) -> Post | None:
        return self._visible(Post, f"/posts/{number}.json")

    def _visible(self, shape: type[Shape], path: str, **parameters: object) -> Shape | None:
        try:
            return self.remote.find(shape, path, **parameters)
        except RefusedError as refusal:
            if refusal.status != 403:
                raise
            self._list()  # a revoked key is also 403, and must not make us erase posts
            return None
