"""Discourse's payloads."""

from typing import Any

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from fopu._service.connectors.remote import Remote

INAPPROPRIATE, NOTIFY_MODERATORS = 4, 7
PENDING = 0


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
    deleter: int | None = Field(default=None, validation_alias=AliasPath("deleted_by", "id"))
    reviewable_id: int | None = None

    @property
    def is_withdrawn(self) -> bool:
        """By its author. Staff delete their own posts at once, without `user_deleted`."""
        by_author = self.deleter is not None and self.deleter == self.user_id
        return self.user_deleted or (by_author and self.deleted_at is not None)

    @property
    def removed(self) -> float | None:
        moment = self.deleted_at or (self.updated_at if self.hidden else None)
        return moment.timestamp() if moment else None


class Topic(BaseModel):
    id: int
    archetype: str | None = None
    category_id: int | None = None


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


class Flag(BaseModel):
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


class Reviews(BaseModel):
    reviewables: list[Reviewable]
    reviewable_scores: list[Flag] = []
    score_types: list[_FlagType] = []
    topics: list[Topic] = []
    more: Any = Field(default=None, validation_alias=AliasPath("meta", "load_more_reviewables"))


def list_reviews(remote: Remote, **filters: Any) -> Reviews:
    """Of flagged posts. Without `priority`, a dismissed review can score too low to be listed."""
    flagged: dict[str, Any] = {"type": "ReviewableFlaggedPost", "status": "all", "priority": "low"}
    return remote.get(Reviews, "/review.json", **flagged, **filters)


def reviews_of(remote: Remote, post: Post) -> Reviews:
    if not post.reviewable_id:
        return Reviews(reviewables=[])
    return list_reviews(remote, **{"ids[]": post.reviewable_id})


def list_posts(remote: Remote, before: int | None = None) -> list[Post]:
    return remote.get(list[Post], "/posts.json", "latest_posts", before=before)
