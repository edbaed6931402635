"""What a platform can say of a post, any number of times. Times are seconds since the epoch.

Posts and edits come in the order in which they were written. The rest may come before its post.
"""

from collections.abc import Collection

from fopu._service.connectors.memory import Memory
from fopu._service.connectors.record import Record, Report, Verdict, digest


class Ledger:
    """The records that a page has touched, in that order. Nothing is saved here."""

    def __init__(self, memory: Memory, skipped_reasons: Collection[str] = ()) -> None:
        self._memory, self._skipped_reasons = memory, skipped_reasons
        self.records: dict[str, Record] = {}
        self.erased_authors: set[str] = set()

    def __getitem__(self, post: str) -> Record:
        """A blank record, if the post is new. An edit's own id gives its post's."""
        if post not in self.records:
            self.records[post] = self._memory.record(post)
        record = self.records[post]
        return self[record.edit_of] if record.edit_of else record

    def posted(self, post: str, at: float, text: str | None, **context: str | None) -> None:
        """`text` is None if what was first written can no longer be read.

        The `context` is a post event's: what a moderator is shown of the post's place.
        """
        record = self[post]
        if not record.is_held:
            record.created, record.context = at, context
            record.revise(at, text)
        record.erased, record.removed = False, None

    def edited(self, post: str, at: float, text: str) -> None:
        """The post reads so now, which may be no change."""
        record = self[post]
        if record.is_outdated_by(text) and at >= record.revisions[-1].at:
            record.revise(at, text)

    def aliased(self, post: str, edit: str) -> None:
        """An edit of the post has an id of its own, under which it may have been reported."""
        waiting = self[edit].reports_waiting
        self.records[edit] = Record(edit_of=self.records[post].edit_of or post)
        for report in waiting:
            self.reported(post, report.at, report.reporter, report.reason)

    def reported(self, post: str, at: float, reporter: str | None, reason: str | None) -> None:
        """`reporter` is None for a program."""
        record, identity = self[post], digest(f"{reporter} {at}")
        if reason in self._skipped_reasons:
            record.reason_skipped = True
        elif reporter and identity not in record.reports_seen:
            record.reports_seen.add(identity)
            record.reports_waiting.append(Report(at, reporter, reason))

    def judged(self, post: str, at: float, upheld: bool, moderator: str) -> None:
        record = self[post]
        if record.verdict is None or at > record.verdict.at:
            record.verdict, record.verdict_sent = Verdict(at, upheld, moderator), False
