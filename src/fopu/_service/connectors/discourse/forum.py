"""What Discourse's posts and reviews say, and what must be asked besides to make sense of them."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from fopu._models.reasons import reason_name
from fopu._service.connectors.discourse.payloads import (
    INAPPROPRIATE,
    NOTIFY_MODERATORS,
    Flag,
    Post,
    Reviewable,
    Reviews,
    Topic,
    list_posts,
    reviews_of,
)
from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.remote import DeniedError, Remote, Shape, site_of
from fopu._service.settings import DAY, MINUTE

_REGULAR = 1  # no whisper, and no notice that a topic was closed
_NOTIFY_USER = 6  # a message to the author, which no moderator sees
_UPHELD = {1: True, 2: False}  # a flag that is pending (0) or ignored (3) is no verdict
_REASONS = {
    3: "off_topic",
    INAPPROPRIATE: "inappropriate",
    NOTIFY_MODERATORS: "notify_moderators",
    8: "spam",
    10: "illegal",
}
_MOST_VERSIONS = 10  # that are read of a flagged post
_POSTS_PLACED = 50_000  # whose numbers in their topics are remembered, to find a reply's parent
_UNLISTED_SECONDS = 15 * MINUTE  # between looks at a post in an unlisted topic

_Version = tuple[float, str | None]  # when it was written, and its text if that can be read


class Forum:
    def __init__(self, remote: Remote, skipped_categories: Collection[int]) -> None:
        self.account = 0  # the connector's own
        self._remote, self._site, self._skipped = remote, site_of(remote.url), skipped_categories
        self._placed: dict[tuple[int, int], int] = {}  # a post's id, by its topic and number there
        self._unlisted: dict[int, float] = {}  # when to look at each such post again

    def note_posts(self, numbers: range, listed: list[Post], ledger: Ledger) -> None:
        """`listed` has every visible post among `numbers`. Ask what became of the others."""
        found = {post.id: post for post in listed}
        for number in numbers:
            record = ledger[self._id(number)]
            is_due = self._unlisted.get(number, 0) <= time.time()
            if number in found:
                self._note_post(found[number], ledger)
            elif is_due and not (record.gone or record.is_blank):
                self._note_left_out(number, ledger)

    def note_reviews(self, page: Reviews, ledger: Ledger, after: int = 0) -> list[int]:
        """Of the public posts whose numbers are above `after`. Gives those numbers."""
        flags = {flag.id: flag for flag in page.reviewable_scores}
        reasons = {kind.id: reason_name(kind.title) for kind in page.score_types} | _REASONS
        private = {topic.id for topic in page.topics if topic.archetype == "private_message"}
        public = filter(self._is_public, page.reviewables)
        reviews = [it for it in public if it.topic_id not in private and it.number > after]
        for review in reviews:
            name = self._id(review.number)
            # A flag must go to the text that was flagged, which may be an edit not yet seen.
            is_edited = review.raw and ledger[name].is_outdated_by(review.raw)
            if is_edited and (post := self._visible(Post, f"/posts/{review.number}.json")):
                self._note_post(post, ledger, self._versions(post, ledger[name].revisions[-1].at))
            for flag in filter(None, map(flags.get, review.reviewable_score_ids)):
                if flag.score_type_id != _NOTIFY_USER:
                    self._note_flag(name, flag, reasons.get(flag.score_type_id), ledger)
        return [review.number for review in reviews]

    def _note_post(self, post: Post, ledger: Ledger, versions: Sequence[_Version] = ()) -> None:
        """Of one that is known to be in a public topic. `versions` are its texts, if known."""
        name, created = self._id(post.id), post.created_at.timestamp()
        record, by_bot = ledger[name], (post.user_id or 0) < 0
        is_followed = post.post_type == _REGULAR and post.category_id not in self._skipped
        self._place(post)
        if post.is_withdrawn or by_bot or not is_followed:
            record.erased = True
            return
        if not record.is_held and record.reports_waiting and post.version > 1:
            versions = self._versions(post)
        first = post.raw if post.version == 1 else None
        (_, first), *later = versions or [(0, first), (post.updated_at.timestamp(), post.raw)]
        ledger.posted(name, created, first, **({} if record.is_held else self._context(post)))
        for at, text in later:
            if text is not None:
                ledger.edited(name, at, text)
        record.removed = post.removed

    def _note_left_out(self, number: int, ledger: Ledger) -> None:
        """Of a post that was listed or flagged, and that the public list now leaves out."""
        record, post = ledger[self._id(number)], self._visible(Post, f"/posts/{number}.json")
        if post is None or post.is_withdrawn:
            record.erased = True
        elif post.removed and not record.revisions:
            self._note_post(post, ledger)
        elif post.removed:
            # A flag that hid it a moment ago must not be missed.
            self.note_reviews(reviews_of(self._remote, post), ledger)
            record.removed = post.removed
        elif self._is_public(self._visible(Topic, f"/t/{post.topic_id}.json")):
            # Its topic is unlisted, which changes nothing.
            self._unlisted[number] = time.time() + _UNLISTED_SECONDS
            if record.revisions:
                self._note_post(post, ledger)
        else:
            record.erased = True

    def _note_flag(self, post: str, flag: Flag, reason: str | None, ledger: Ledger) -> None:
        if flag.user_id == self.account:
            ledger[post].flag_seen = True
        else:
            ledger.reported(post, flag.created_at.timestamp(), self._person(flag.user_id), reason)
        moderator = self._person(flag.reviewed_by_id)
        if moderator and flag.reviewed_at and flag.status in _UPHELD:
            ledger.judged(post, flag.reviewed_at.timestamp(), _UPHELD[flag.status], moderator)

    def _context(self, post: Post) -> dict[str, str | None]:
        topic, parent = f"t/{post.topic_slug or '-'}/{post.topic_id}", self._parent(post)
        place = f"/{post.post_number}" if post.post_number > 1 else ""
        return {
            "author": post.username,
            "thread": f"{self._site}/{topic}",
            "parent": self._id(parent) if parent else None,
            "url": f"{self._remote.url.scheme}://{self._site}/{topic}{place}",
        }

    def _place(self, post: Post) -> None:
        self._placed[post.topic_id, post.post_number] = post.id
        if len(self._placed) > _POSTS_PLACED:
            self._placed = dict(list(self._placed.items())[_POSTS_PLACED // 2 :])

    def _parent(self, post: Post) -> int | None:
        """A reply names its parent by number. Only for a new reply is that worth a request."""
        if not (number := post.reply_to_post_number):
            return None
        known = self._placed.get((post.topic_id, number))
        if known or post.created_at.timestamp() < time.time() - DAY:
            return known
        return self._visible(int, f"/posts/by_number/{post.topic_id}/{number}.json", "id")

    def _versions(self, post: Post, after: float = 0) -> list[_Version]:
        """The post's first text and those since `after`, with the times that they were written.

        `updated_at` will not do for a flagged post, since hiding it moves that too.
        """
        path, found, text = f"/posts/{post.id}", list[_Version](), post.raw
        for number in range(post.version, 1, -1)[:_MOST_VERSIONS]:
            written = self._visible(datetime, f"{path}/revisions/{number}.json", "created_at")
            if written is None:
                break
            found.insert(0, (max(written.timestamp(), after), text))
            if written.timestamp() <= after:
                break
            if (older := self._visible(Post, f"{path}.json", version=number - 1)) is None:
                break
            # Where an edit left the text alone, Discourse answers with the latest one.
            text = text if older.raw == post.raw else older.raw
            if number == 2:
                return [(0, text), *found]
        if post.version == 1:  # a flagged post gets a version for every edit, so this came first
            return [(0, post.raw), (after, post.raw)]
        return [(0, None), *found] if found else []

    def _visible(self, shape: type[Shape], path: str, *key: str, **query: Any) -> Shape | None:
        with suppress(DeniedError):
            return self._remote.find(shape, path, *key, **query)
        list_posts(self._remote)  # a revoked key is also denied, and must not make us erase posts
        return None

    def _is_public(self, topic: Topic | Reviewable | None) -> bool:
        """Listed or not. A private message has no category."""
        return topic is not None and topic.category_id not in (None, *self._skipped)

    def _id(self, number: int) -> str:
        """It is also the post's short link."""
        return f"{self._site}/p/{number}"

    def _person(self, user: int | None) -> str | None:
        """Bots and the system have numbers below zero."""
        is_person = user is not None and user > 0 and user != self.account
        return f"{self._site}/users/{user}" if is_person else None
