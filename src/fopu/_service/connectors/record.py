"""What is remembered of one post, and which events follow when that changes.

The service gives each report and verdict to the text that it concerns, by their times. News of a
text that could not be read is left out here, so that no other text is blamed for it.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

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
from fopu._service.settings import DAY

Event = dict[str, Any]

# A post that was up for this long could have been reported, so its removal does not hide it.
_TIME_TO_REPORT = DAY


class Revision(BaseModel):
    at: float
    digest: str | None = None
    id: str | None = None  # that its post has in the service; None if that lacks the text
    reported: bool = False
    flagged: bool = False  # by us
    hidden: bool = False


class Record(BaseModel):
    """It holds no text, and a reporter's name only until the report is sent."""

    edit_of: str | None = None  # the id is an alias of this post, and nothing else is set
    author: str | None = None
    created: float | None = None
    revisions: list[Revision] = []
    revisions_sent: int = 0  # as posts: one that was erased comes back under a new id
    reports_seen: set[str] = set()
    reports_waiting: list[Reported] = []
    reason_skipped: bool = False
    verdict: Judged | None = None
    verdict_sent: bool = False
    removed: float | None = None
    erased: bool = False
    backfilled: bool = False
    acted_on: bool = False  # an action was decided on, and may still be in the queue
    flag_seen: bool = False

    @property
    def gone(self) -> bool:
        return self.erased or self.removed is not None

    def is_outdated_by(self, text: str) -> bool:
        return (
            bool(self.revisions) and not self.erased and _digest(text) != self.revisions[-1].digest
        )

    @property
    def undecided(self) -> bool:
        return not (self.gone or self.verdict or self.flag_seen)


@dataclass
class Change:
    """One post, while a page's facts are noted."""

    post: str
    record: Record
    skipped_reasons: Collection[str] = ()
    texts: dict[int, str] = field(default_factory=dict)  # of new revisions, by their places
    context: Context = field(default_factory=Context)
    is_first_sight: bool = False

    @property
    def new_text(self) -> str | None:
        return self.texts.get(len(self.record.revisions) - 1)

    def note(self, fact: Fact) -> None:
        record = self.record
        match fact:
            case Posted():
                if record.erased or not record.revisions:
                    record.author, record.created = fact.author, fact.at
                    self.is_first_sight, self.context = True, fact.context
                    self._revise(fact.at, fact.text)
                record.erased, record.removed = False, None
            case Edited() if self.is_edited_by(fact):
                if fact.at >= record.revisions[-1].at and record.is_outdated_by(fact.text):
                    self._revise(fact.at, fact.text)
            case Reported():
                self._note_report(fact)
            case Flagged():
                record.flag_seen = True
            case Judged() if record.verdict is None or fact.at > record.verdict.at:
                record.verdict, record.verdict_sent = fact, False
            case Removed():
                record.removed = fact.at
            case Erased():
                record.erased = True

    def is_edited_by(self, edit: Edited) -> bool:
        record = self.record
        return bool(record.revisions) and not record.erased and edit.author == record.author

    def events(self) -> list[Event]:
        """What the service has not been told. Nothing is said of a post that it never gets."""
        record = self.record
        if record.erased:
            self.texts.clear()
            record.reports_waiting.clear()
            return list(_erase(record.revisions))
        if not record.revisions:
            return []
        reports = [(self._revision_at(report.at), report) for report in record.reports_waiting]
        record.reports_waiting = []
        for revision, _ in reports:
            revision.reported = True
        judged = self._judged_revision()
        posts = list(self._posts())
        news = [_report(revision.id, report) for revision, report in reports if revision.id]
        if judged and judged.id and record.verdict:
            news.append(_verdict(judged.id, record.verdict))
        # The service learns an old post as soon as it arrives, so its news goes first. But news of
        # an edited post must find every text there.
        is_edited = sum(each.id is not None for each in record.revisions) > 1
        return [*posts, *news] if is_edited else [*news, *posts]

    def _revise(self, at: float, text: str | None) -> None:
        if text is not None:
            self.texts[len(self.record.revisions)] = text
        self.record.revisions.append(
            Revision(at=at, digest=None if text is None else _digest(text))
        )

    def _note_report(self, report: Reported) -> None:
        record, identity = self.record, _digest(f"{report.reporter} {report.at}")
        if report.reason in self.skipped_reasons:
            record.reason_skipped = True
        elif report.reporter and identity not in record.reports_seen:
            record.reports_seen.add(identity)
            record.reports_waiting.append(report)

    def _revision_at(self, time: float) -> Revision:
        revisions = self.record.revisions
        return next((each for each in reversed(revisions) if each.at <= time), revisions[0])

    def _judged_revision(self) -> Revision | None:
        """Where a verdict that is still to be sent belongs."""
        record = self.record
        if record.verdict is None or record.verdict_sent:
            return None
        accused = [each for each in record.revisions if each.reported or each.flagged]
        if record.reason_skipped and not accused:
            return None  # it is a verdict on that reason
        at = record.verdict.at
        revision = next(
            (each for each in reversed(accused) if each.at <= at), self._revision_at(at)
        )
        record.verdict_sent = True
        return revision

    def _posts(self) -> Iterator[Event]:
        record, last = self.record, self.record.revisions[-1]
        held_as = next((each.id for each in reversed(record.revisions) if each.id), None)
        hides = record.removed is not None and record.removed - last.at < _TIME_TO_REPORT
        hides = hides and not (last.reported or last.hidden)
        last.hidden |= hides
        for place, text in self.texts.items():
            revision = record.revisions[place]
            if held_as:
                yield {"type": "edit", "id": held_as, "text": text, "at": _iso(revision.at)}
            else:
                record.revisions_sent += 1
                number = record.revisions_sent
                held_as = self.post if number == 1 else f"{self.post}#{number}"
                # In a backfill, a recent edit's time would make all that follows it wait.
                at = record.created if number == 1 else None
                yield _post(held_as, text, at or revision.at, revision.hidden) | self.context
                hides = hides and revision is not last
            revision.id = held_as
        if hides and last.id:
            # Send the post again to mark it hidden. The service keeps the text that it has.
            yield _post(last.id, "", last.at, hidden=True)


def platform_id(held_as: str) -> str:
    return re.sub(r"#\d+$", "", held_as)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def _post(post: str, text: str, at: float, hidden: bool) -> Event:
    return {"type": "post", "id": post, "text": text, "hidden": hidden, "at": _iso(at)}


def _report(post: str, report: Reported) -> Event:
    said = {"reporter": report.reporter, "reason": report.reason, "at": _iso(report.at)}
    return {"type": "report", "id": post, **said}


def _verdict(post: str, verdict: Judged) -> Event:
    said = {"upheld": verdict.upheld, "moderator": verdict.moderator, "at": _iso(verdict.at)}
    return {"type": "verdict", "id": post, **said}


def _erase(revisions: Collection[Revision]) -> Iterator[Event]:
    for post in dict.fromkeys(each.id for each in revisions if each.id):
        yield {"type": "delete", "id": post}
    for revision in revisions:
        revision.id = revision.digest = None
