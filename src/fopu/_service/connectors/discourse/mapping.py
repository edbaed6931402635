"""Discourse's payloads, and the facts that they state."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel

from fopu._models.reasons import reason_name
from fopu._service.connectors.facts import (
    Edited,
    Erased,
    Fact,
    Flagged,
    Judged,
    Posted,
    Removed,
    Reported,
)

NOTIFY_MODERATORS = 7
_REGULAR = 1  # no whisper, and no notice that a topic was closed
_NOTIFY_USER = 6  # a message to the author, which no moderator sees
_UPHELD = {1: True, 2: False}  # a flag that is pending (0) or ignored (3) is no verdict
_REASONS = {
    3: "off_topic",
    4: "inappropriate",
    NOTIFY_MODERATORS: "notify_moderators",
    8: "spam",
    10: "illegal",
}


class Post(BaseModel):
    id: int
    user_id: int | None = None
    category_id: int | None = None
    post_type: int
    raw: str = ""
    version: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    hidden: bool = False
    user_deleted: bool = False
    deleted_at: AwareDatetime | None = None
    reviewable_id: int | None = None

    @property
    def removed(self) -> float | None:
        moment = self.deleted_at or (self.updated_at if self.hidden else None)
        return moment.timestamp() if moment else None


class Posts(BaseModel):
    latest_posts: list[Post]


class _Reviewable(BaseModel):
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


class _Topic(BaseModel):
    id: int
    archetype: str | None = None


class _Meta(BaseModel):
    load_more_reviewables: str | None = None


class Reviews(BaseModel):
    reviewables: list[_Reviewable]
    reviewable_scores: list[_Flag] = []
    score_types: list[_FlagType] = []
    topics: list[_Topic] = []
    meta: _Meta


@dataclass(frozen=True)
class Forum:
    site: str
    account: int  # the connector's own
    skipped_categories: Collection[int] = ()

    def id(self, number: int) -> str:
        """It is also the post's short link."""
        return f"{self.site}/p/{number}"

    def shown(self, post: Post) -> Iterator[Fact]:
        """Of a post that is known to be in a public topic."""
        name = self.id(post.id)
        if post.user_deleted or not self._is_followed(post):
            yield Erased(name)
            return
        yield Posted(name, post.created_at.timestamp(), post.raw if post.version == 1 else None)
        yield Edited(name, post.updated_at.timestamp(), post.raw)
        if post.removed:
            yield Removed(name, post.removed)

    def unlisted(self, number: int, post: Post | None, *, was_listed: bool) -> Iterator[Fact]:
        """Of a post that was listed or flagged, and that the public list now leaves out.

        It may have been moved into a private message, so no later text of it is taken.
        """
        if post is None or post.user_deleted or not post.removed:
            yield Erased(self.id(number))
        elif was_listed:
            yield Removed(self.id(number), post.removed)
        else:
            yield from self.shown(post)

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

    def public(self, page: Reviews) -> Iterator[_Reviewable]:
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

    def _is_followed(self, post: Post) -> bool:
        by_bot = (post.user_id or 0) < 0
        skipped = post.category_id in self.skipped_categories
        return post.post_type == _REGULAR and not (by_bot or skipped)

    def _person(self, user: int | None) -> str | None:
        """Bots and the system have numbers below zero."""
        is_person = user is not None and user > 0 and user != self.account
        return f"{self.site}/users/{user}" if is_person else None
