"""What is remembered of one post, and which events follow when that changes.

The service gives each report and verdict to the text that it concerns, by their times. News of a
text that could not be read is left out here, so that no other text is blamed for it.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from fopu._service.settings import DAY

Event = dict[str, Any]

# A post that was up for this long could have been reported, so its removal does not hide it.
_TIME_TO_REPORT = DAY


@dataclass(frozen=True)
class Report:
    at: float
    reporter: str
    reason: str | None


@dataclass(frozen=True)
class Verdict:
    at: float
    upheld: bool
    moderator: str


class Revision(BaseModel):
    at: float
    text: str | None = Field(default=None, exclude=True)  # only on the page that brings it
    digest: str | None = None
    id: str | None = None  # that its post has in the service; None if that lacks the text
    reported: bool = False
    flagged: bool = False  # by us
    hidden: bool = False


class Record(BaseModel):
    """What is saved holds no text, and a reporter's name only until the report is sent."""

    edit_of: str | None = None  # the id is an alias of this post, and nothing else is set
    author: str | None = None  # where others can send edits and deletions that do not count
    created: float | None = None
    context: Event = Field(default={}, exclude=True)  # only on the page where it is first seen
    revisions: list[Revision] = []
    revisions_sent: int = 0  # as posts: one that was erased comes back under a new id
    reports_seen: set[str] = set()
    reports_waiting: list[Report] = []
    reason_skipped: bool = False
    verdict: Verdict | None = None
    verdict_sent: bool = False
    removed: float | None = None  # when someone other than its author took it out of sight
    erased: bool = False  # its author deleted it, or it is no longer ours to hold
    backfilled: bool = False
    acted_on: bool = False  # an action was decided on, and may still be in the queue
    flag_seen: bool = False  # the connector's own flag is on it

    @property
    def is_blank(self) -> bool:
        return not self.model_dump(exclude_defaults=True)

    @property
    def is_held(self) -> bool:
        return bool(self.revisions) and not self.erased

    @property
    def gone(self) -> bool:
        return self.erased or self.removed is not None

    @property
    def undecided(self) -> bool:
        return not (self.gone or self.verdict or self.flag_seen)

    def is_outdated_by(self, text: str) -> bool:
        return self.is_held and digest(text) != self.revisions[-1].digest

    def revise(self, at: float, text: str | None) -> None:
        known = None if text is None else digest(text)
        self.revisions.append(Revision(at=at, text=text, digest=known))

    def take_events(self, post: str) -> list[Event]:
        """What the service has not been told. Nothing is said of a post that it never gets."""
        if self.erased:
            sent = dict.fromkeys(each.id for each in self.revisions if each.id)
            self.reports_waiting = []
            for revision in self.revisions:
                revision.id = revision.digest = revision.text = None
            return [{"type": "delete", "id": each} for each in sent]
        if not self.revisions:
            return []
        concerned = list(self._take_news())
        posts = list(self._take_posts(post))
        news = [{**event, "id": revision.id} for revision, event in concerned if revision.id]
        # The service learns an old post as soon as it arrives, so its news goes first. But news of
        # an edited post must find every text there.
        is_edited = sum(each.id is not None for each in self.revisions) > 1
        return [*posts, *news] if is_edited else [*news, *posts]

    def _take_news(self) -> Iterator[tuple[Revision, Event]]:
        """The reports and the verdict that are still to be sent, and where each belongs."""
        for report in self.reports_waiting:
            revision = _latest(self.revisions, report.at) or self.revisions[0]
            revision.reported = True
            yield revision, {"type": "report", **vars(report)}
        self.reports_waiting = []
        accused = [each for each in self.revisions if each.reported or each.flagged]
        is_on_skipped_reason = self.reason_skipped and not accused
        if self.verdict and not (self.verdict_sent or is_on_skipped_reason):
            self.verdict_sent, at = True, self.verdict.at
            revision = _latest(accused, at) or _latest(self.revisions, at) or self.revisions[0]
            yield revision, {"type": "verdict", **vars(self.verdict)}

    def _take_posts(self, post: str) -> Iterator[Event]:
        last = self.revisions[-1]
        held_as = next((each.id for each in reversed(self.revisions) if each.id), None)
        hides = self.removed is not None and self.removed - last.at < _TIME_TO_REPORT
        hides = hides and not (last.reported or last.hidden)
        last.hidden |= hides
        for revision in (each for each in self.revisions if each.text is not None):
            said = {"text": revision.text, "at": revision.at}
            if held_as:
                yield {"type": "edit", "id": held_as, **said}
            else:
                self.revisions_sent += 1
                held_as = post if self.revisions_sent == 1 else f"{post}#{self.revisions_sent}"
                # In a backfill, a recent edit's time would make all that follows it wait.
                if held_as == post and self.created:
                    said["at"] = self.created
                said |= self.context
                yield {"type": "post", "id": held_as, "hidden": revision.hidden, **said}
                hides = hides and revision is not last
            revision.id = held_as
        if hides and last.id:
            # Send the post again to mark it hidden. The service keeps the text that it has.
            yield {"type": "post", "id": last.id, "hidden": True, "text": "", "at": last.at}


def platform_id(held_as: str) -> str:
    return re.sub(r"#\d+$", "", held_as)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _latest(revisions: list[Revision], time: float) -> Revision | None:
    return next((each for each in reversed(revisions) if each.at <= time), None)
