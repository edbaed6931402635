"""Page through Discourse's lists of reviews and posts.

Neither list can be asked what changed. So each round reads what is new, and then reads two
older pages again: one of a lap through the recent past, and one of a lap through everything.
"""

import logging
import time
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.discourse.acting import UNLISTING, Moderation
from fopu._service.connectors.discourse.forum import Forum
from fopu._service.connectors.discourse.payloads import Post, list_posts, list_reviews
from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.platform import Actor, Mode
from fopu._service.connectors.remote import DeniedError, RefusedError, Remote, address, secret
from fopu._service.settings import DAY

logger = logging.getLogger("fopu")

_RECENT_REVIEWS_SECONDS = 3 * DAY
_RECENT_POSTS = 1_000
# Discourse lists the newest posts first, but the model must learn the oldest first. So posts are
# read this many at a time, and then reversed.
_STRETCH = 2_000
# In every version, a page covers at least this many post numbers below the one asked for.
_SURELY_LISTED = 49


class _User(BaseModel):
    id: int
    admin: bool = False
    moderator: bool = False


class _ReviewCursor(BaseModel):
    """A time and not an offset, which would slip whenever a review is deleted."""

    at: datetime
    passed: int = 0  # how many of that very moment were read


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
        self.actor: Actor = Moderation(self.remote)
        self._forum = Forum(self.remote, skipped_categories)

    def check(self, mode: Mode) -> list[str]:
        try:
            user = self.remote.get(_User, "/session/current.json", "current_user")
        except DeniedError:
            return [
                "Discourse refuses DISCOURSE_API_KEY. It must belong to DISCOURSE_API_USERNAME, "
                "and its scope must be Global, or Read-only if the connector only watches."
            ]
        self._forum.account, missing = user.id, []
        if not (user.moderator or user.admin):
            missing.append("DISCOURSE_API_USERNAME cannot see flags: make it a moderator.")
        try:
            if mode != Mode.WATCH:  # A flag that names no post: 400 for a key that may flag.
                self.remote.call("POST", "/post_actions.json")
        except RefusedError as refusal:
            if isinstance(refusal, DeniedError):
                missing.append("DISCOURSE_API_KEY cannot flag: --act needs a key of Global scope.")
        if mode == Mode.REMOVE:
            logger.warning("%s", UNLISTING)
        return missing

    def read(self, place: Place, since: float, ledger: Ledger) -> Iterator[float | None]:
        if place.start is None:
            place.start = place.read = self._last_number_before(since)
        while self._read_reviews(place, "new", since, ledger):
            yield None
        yield None
        starts = {"recent": max(since, time.time() - _RECENT_REVIEWS_SECONDS), "all": since}
        for lap, start in starts.items():
            if not self._read_reviews(place, lap, start, ledger):
                del place.reviews[lap]
            yield None
        yield from self._read_posts(place, place.start, ledger)

    def _last_number_before(self, since: float) -> int:
        def reaches_since(number: int) -> bool:
            listed = [post for post in list_posts(self.remote, number + 1) if post.id <= number]
            return any(post.created_at.timestamp() >= since for post in listed)

        highest = max((post.id for post in list_posts(self.remote)), default=0) if since else 0
        return bisect_left(range(1, highest + 1), True, key=reaches_since)

    def _read_reviews(self, place: Place, lap: str, start: float, ledger: Ledger) -> bool:
        """The lap's next page. True if there are more."""
        cursor = place.reviews.setdefault(lap, _ReviewCursor(at=datetime.fromtimestamp(start, UTC)))
        after = {"from_date": cursor.at.isoformat(), "offset": cursor.passed}
        page = list_reviews(self.remote, sort_order="created_at_asc", **after)
        for review in page.reviewables:
            cursor.passed = cursor.passed + 1 if review.created_at == cursor.at else 1
            cursor.at = review.created_at
        reviewed = self._forum.note_reviews(page, ledger, after=place.start or 0)
        place.highest = max([place.highest, *reviewed])
        return bool(page.more)

    def _read_posts(self, place: Place, start: int, ledger: Ledger) -> Iterator[float | None]:
        note, latest = self._forum.note_posts, list_posts(self.remote)
        place.highest = max([place.highest, *(post.id for post in latest)])
        below_latest = max(min((post.id - 1 for post in latest), default=place.highest), start)
        while place.read < below_latest:
            numbers = range(place.read + 1, min(place.read + _STRETCH, below_latest) + 1)
            listed, top = [], numbers[-1]
            while top >= numbers[0]:
                page, top = self._list_from(top)
                listed += page
            place.read = numbers[-1]
            note(numbers, listed, ledger)
            yield max((post.created_at.timestamp() for post in listed), default=None)
        place.read = max(place.read, place.highest)
        note(range(below_latest + 1, place.read + 1), latest, ledger)
        yield None

        for lap, end in {"recent": max(start, below_latest - _RECENT_POSTS), "all": start}.items():
            top = place.post_laps.get(lap, 0)
            if not end < top <= below_latest:
                top = below_latest
            if top > end:
                listed, place.post_laps[lap] = self._list_from(top)
                note(range(max(place.post_laps[lap], start) + 1, top + 1), listed, ledger)
                yield None

    def _list_from(self, top: int) -> tuple[list[Post], int]:
        """A page from `top` downwards, and the top of the next."""
        listed = list_posts(self.remote, top + 1)
        return listed, min([top - _SURELY_LISTED, *(post.id - 1 for post in listed)])
