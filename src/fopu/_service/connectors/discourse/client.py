"""Page through Discourse's lists of reviews and posts, and flag posts.

Neither list can be asked what changed. So each round reads what is new, and then reads two
older pages again: one of a lap through the recent past, and one of a lap through everything.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.discourse.mapping import (
    NOTIFY_MODERATORS,
    Forum,
    Post,
    Posts,
    Reviews,
)
from fopu._service.connectors.facts import Fact
from fopu._service.connectors.memory import Action, Memory
from fopu._service.connectors.platform import Mode, Page
from fopu._service.connectors.remote import (
    Ignored,
    RefusedError,
    Remote,
    address,
    secret,
    site_of,
)
from fopu._service.settings import DAY

_RECENT_REVIEWS_SECONDS = 3 * DAY
_RECENT_POSTS = 1_000
# Discourse lists the newest posts first, but the model must learn the oldest first. So posts are
# read this many at a time, and then reversed.
_STRETCH = 2_000
# In every version, a page covers at least this many post numbers below the one asked for.
_SURELY_LISTED = 49
# Without `priority`, a dismissed review can score too low to be listed.
_FLAGGED_POSTS = {"type": "ReviewableFlaggedPost", "status": "all", "priority": "low"}


class _User(BaseModel):
    id: int
    admin: bool = False
    moderator: bool = False


class _Session(BaseModel):
    current_user: _User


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
        self._forum = Forum(site_of(self.remote.url), 0, skipped_categories)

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
        return missing

    def read(self, place: Place, since: float, memory: Memory) -> Iterator[Page]:
        if place.start is None:
            place.start = place.read = self._last_number_before(since)
        yield from self._read_reviews(place, since, memory)
        yield from self._read_posts(place, memory)

    def act(self, action: Action) -> bool:
        number = action.post.rpartition("/")[2]
        flag = {"id": number, "post_action_type_id": NOTIFY_MODERATORS, "message": action.why}
        # A flag of this type hides nothing, unless it is also queued for review.
        hiding = {"queue_for_review": "true"} if action.remove else {}
        self.remote.call_once(Ignored, "POST", "/post_actions.json", data=flag | hiding)
        return action.remove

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
            forum, edits = self._forum, list[Fact]()
            for review in forum.public(reviews):
                place.highest = max(place.highest, review.number)
                record = memory.record(forum.id(review.number))
                # A flag must go to the text that was flagged, which may be an edit not yet seen.
                is_edited = record and review.raw and record.is_outdated_by(review.raw)
                if is_edited and (post := self._post(review.number)):
                    edits += forum.shown(post)
            return Page([*edits, *forum.reviewed(reviews, place.start or 0)])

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

    def _compare(self, numbers: range, listed: list[Post], memory: Memory) -> list[Fact]:
        """`listed` has every visible post among `numbers`. Ask what became of the others."""
        forum, facts = self._forum, list[Fact]()
        found = {post.id: post for post in listed}
        for number in numbers:
            if number in found:
                facts += forum.shown(found[number])
            elif (record := memory.record(forum.id(number))) and not record.gone:
                post = self._post(number)
                if post and post.reviewable_id and record.revisions:
                    # A flag that hid it a moment ago must not be missed.
                    facts += forum.reviewed(self._reviews(**{"ids[]": post.reviewable_id}), 0)
                facts += forum.unlisted(number, post, was_listed=bool(record.revisions))
        return facts

    def _reviews(self, **filters: object) -> Reviews:
        return self.remote.get(Reviews, "/review.json", **_FLAGGED_POSTS, **filters)

    def _list(self, before: int | None = None) -> list[Post]:
        return self.remote.get(Posts, "/posts.json", before=before).latest_posts

    def _list_from(self, top: int) -> tuple[list[Post], int]:
        """A page from `top` downwards, and the top of the next."""
        listed = self._list(top + 1)
        return listed, min([top - _SURELY_LISTED, *(post.id - 1 for post in listed)])

    def _post(self, number: int) -> Post | None:
        try:
            return self.remote.find(Post, f"/posts/{number}.json")
        except RefusedError as refusal:
            if refusal.status != 403:
                raise
            self._list()  # a revoked key is also 403, and must not make us erase posts
            return None
