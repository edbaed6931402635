"""Discourse's payloads, and the facts that they state."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import AwareDatetime, BaseModel

from fopu._models.reasons import reason_name
from fopu._service.connectors.facts import (
    Context,
    Edited,
    Erased,
    Fact,
    Flagged,
    Judged,
    Posted,
    Removed,
    Reported,
)

INAPPROPRIATE, NOTIFY_MODERATORS = 4, 7
PENDING = 0
# Without `priority`, a dismissed review can score too low to be listed.
FLAGGED_POSTS = {"type": "ReviewableFlaggedPost", "status": "all", "priority": "low"}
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


class _User(BaseModel):
    id: int


class Post(BaseModel):
    id: int
    user_id: int | None = None
    username: str | None = None
    topic_id: int
    topic_slug: str | None = None
    post_number: int
    reply_to_post_number: int | None = None
    category_id: int | None = None
    post_type: int
    raw: str = ""
    version: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    hidden: bool = False
    user_deleted: bool = False
    deleted_at: AwareDatetime | None = None
    deleted_by: _User | None = None
    reviewable_id: int | None = None

    @property
    def is_withdrawn(self) -> bool:
        """By its author. Staff delete their own posts at once, without `user_deleted`."""
        by_author = self.deleted_by is not None and self.deleted_by.id == self.user_id
        return self.user_deleted or (by_author and self.deleted_at is not None)

    @property
    def removed(self) -> float | None:
        moment = self.deleted_at or (self.updated_at if self.hidden else None)
        return moment.timestamp() if moment else None


class Posts(BaseModel):
    latest_posts: list[Post]


class Topic(BaseModel):
    id: int
    archetype: str | None = None
    category_id: int | None = None


class Version(NamedTuple):
    at: float
    text: str | None  # None if it cannot be read


class Reviewable(BaseModel):
    id: int
    status: int
    version: int
    created_at: AwareDatetime
    target_id: int | None = None
    post_id: int | None = None  # older versions have only this, and not for a deleted post
    topic_id: int | None = None
    category_id: int | None = None
    raw: str | None = None
    reviewable_score_ids: list[int] = []

    @property
    def number(self) -> int:
        return self.target_id or self.post_id or 0


class _Flag(BaseModel):
    id: int
    user_id: int | None = None
    score_type_id: int
    status: int
    created_at: AwareDatetime
    reviewed_at: AwareDatetime | None = None
    reviewed_by_id: int | None = None


class _FlagType(BaseModel):
    id: int
    title: str | None = None


class _Meta(BaseModel):
    load_more_reviewables: str | None = None


class Reviews(BaseModel):
    reviewables: list[Reviewable]
    reviewable_scores: list[_Flag] = []
    score_types: list[_FlagType] = []
    topics: list[Topic] = []
    meta: _Meta


@dataclass(frozen=True)
class Forum:
    url: str
    site: str
    account: int  # the connector's own
    skipped_categories: Collection[int] = ()

    def id(self, number: int) -> str:
        """It is also the post's short link."""
        return f"{self.site}/p/{number}"

    def shown(
        self, post: Post, parent: int | None = None, versions: Sequence[Version] = ()
    ) -> Iterator[Fact]:
        """Of a post that is known to be in a public topic. `versions` are its texts, if known."""
        name, created = self.id(post.id), post.created_at.timestamp()
        if post.is_withdrawn or not self.follows(post):
            yield Erased(name)
            return
        first = Version(created, post.raw if post.version == 1 else None)
        first, *later = versions or [first, Version(post.updated_at.timestamp(), post.raw)]
        topic = f"t/{post.topic_slug or '-'}/{post.topic_id}"
        context = Context(
            author=post.username,
            thread=f"{self.site}/{topic}",
            parent=self.id(parent) if parent else None,
            url=f"{self.url}/{topic}" + (f"/{post.post_number}" if post.post_number > 1 else ""),
        )
        yield Posted(name, created, first.text, context=context)
        yield from (Edited(name, at, text) for at, text in later if text is not None)
        if post.removed:
            yield Removed(name, post.removed)

    def is_public(self, topic: Topic | None) -> bool:
        """Listed or not. A private message has no category."""
        return topic is not None and topic.category_id not in (None, *self.skipped_categories)

    def reviewed(self, page: Reviews, after: int) -> Iterator[Fact]:
        """Of the flags on public posts whose numbers are above `after`."""
        flags = {flag.id: flag for flag in page.reviewable_scores}
        reasons = {kind.id: reason_name(kind.title) for kind in page.score_types} | _REASONS
        for review in self.public(page):
            if review.number <= after:
                continue
            name = self.id(review.number)
            for flag in filter(None, map(flags.get, review.reviewable_score_ids)):
                yield from self._flag(name, flag, reasons.get(flag.score_type_id))

    def public(self, page: Reviews) -> Iterator[Reviewable]:
        """A private message has no category."""
        private = {topic.id for topic in page.topics if topic.archetype == "private_message"}
        left_out = {None, *self.skipped_categories}
        for review in page.reviewables:
            if review.topic_id not in private and review.category_id not in left_out:
                yield review

    def _flag(self, post: str, flag: _Flag, reason: str | None) -> Iterator[Fact]:
        if flag.score_type_id == _NOTIFY_USER:
            return
        if flag.user_id == self.account:
            yield Flagged(post)
        else:
            yield Reported(post, flag.created_at.timestamp(), self._person(flag.user_id), reason)
        moderator = self._person(flag.reviewed_by_id)
        if moderator and flag.reviewed_at and flag.status in _UPHELD:
            yield Judged(post, flag.reviewed_at.timestamp(), _UPHELD[flag.status], moderator)

    def follows(self, post: Post) -> bool:
        by_bot = (post.user_id or 0) < 0
        skipped = post.category_id in self.skipped_categories
        return post.post_type == _REGULAR and not (by_bot or skipped)

    def _person(self, user: int | None) -> str | None:
        """Bots and the system have numbers below zero."""
        is_person = user is not None and user > 0 and user != self.account
        return f"{self.site}/users/{user}" if is_person else None
