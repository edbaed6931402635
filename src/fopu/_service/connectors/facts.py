"""What a platform can say of a post. Times are seconds since the epoch.

Posts and edits come in the order in which they were written. The rest may come before its post.
"""

from dataclasses import dataclass, field
from typing import TypedDict


class Context(TypedDict, total=False):
    """What a moderator is shown of a post's place. The connector does not keep it."""

    author: str | None
    thread: str | None
    parent: str | None
    url: str | None


@dataclass(frozen=True, slots=True)
class Posted:
    post: str
    at: float
    text: str | None  # None if what was first written can no longer be read
    author: str | None = None
    context: Context = field(default_factory=Context)


@dataclass(frozen=True, slots=True)
class Edited:
    """The post reads so now, which may be no change."""

    post: str
    at: float
    text: str
    author: str | None = None  # it is no edit unless this is the post's author
    alias: str | None = None  # an id of the edit's own, under which it can be reported


@dataclass(frozen=True, slots=True)
class Reported:
    post: str
    at: float
    reporter: str | None  # None for a program
    reason: str | None


@dataclass(frozen=True, slots=True)
class Flagged:
    """The connector's own flag is on the post."""

    post: str


@dataclass(frozen=True, slots=True)
class Judged:
    """A person ruled on the post."""

    post: str
    at: float
    upheld: bool
    moderator: str


@dataclass(frozen=True, slots=True)
class Removed:
    """Someone other than its author took the post out of sight."""

    post: str
    at: float


@dataclass(frozen=True, slots=True)
class Erased:
    """Its author deleted the post, or it is no longer ours to hold."""

    post: str


Fact = Posted | Edited | Reported | Flagged | Judged | Removed | Erased
