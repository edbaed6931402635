"""A row for each report: which post, who, why, and what a moderator made of it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base import cells, times
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.frames import cells_of, columns_of
from fopu._core.window.records import NO_ID, Records

# What exports call each column, the likeliest first.
USUAL_NAMES = {
    "post_id": ("post_id", "comment_id", "message_id", "status_id", "target_id", "post"),
    "reporter": ("reporter", "reporter_id", "reported_by", "flagged_by", "flagger", "flagger_id"),
    "reason": ("reason", "flag_type", "flag_reason", "report_reason", "category"),
    "time": ("time", "at", "created_at", "reported_at", "flagged_at", "timestamp", "date"),
    "outcome": ("outcome", "verdict", "disposition", "resolution"),
}


@dataclass(frozen=True, slots=True)
class Reports:
    """Those on one post stand together, oldest first."""

    posts: NDArray[np.intp]  # each one's row among the posts, in rising order
    reporters: NDArray[np.object_]  # a name, or None
    reasons: NDArray[np.object_]  # likewise
    verdicts: Floats  # 1 upheld, 0 dismissed, NaN none
    weights: Floats  # 0 for a verdict on a reason that nobody reported

    @classmethod
    def of(cls, posts: Any, reporters: Any, reasons: Any, verdicts: Any, weights: Any = 1) -> Self:
        return cls(
            np.array(posts, np.intp),
            np.array(reporters, object),
            np.array(reasons, object),
            np.array(verdicts, np.float64),
            np.full(len(posts), weights, np.float64),
        )

    @classmethod
    def of_frame(cls, frame: Any, ids: Any, posts: int) -> "Reports":
        """From a user's frame, or mapping of columns, in which posts go by their `ids`."""
        if isinstance(frame, Reports):
            return frame
        if ids is None:
            raise FopuError("`reports` needs `ids`, to tell which post each report is on.")
        columns = _columns_of(frame)
        keys = Records.of(posts, False, ids=ids).ids.tolist()
        row_of = {key: row for row, key in enumerate(keys) if key}
        if repeats := len(keys) - keys.count(NO_ID) - len(row_of):
            raise FopuError(f"{repeats:,} of `ids` repeat an earlier one. Give each post once.")
        size = len(columns["post_id"])
        targets = Records.of(size, False, ids=columns["post_id"]).ids.tolist()
        rows = np.array([row_of.get(key, -1) for key in targets], np.intp)
        if unknown := int((rows < 0).sum()):
            message = f"{unknown:,} of {size:,} reports are on unknown posts, and are left out."
            warnings.warn(message, FopuWarning, stacklevel=4)

        def read(name: str, parse: Callable[[str | None], Any]) -> list[Any]:
            values = columns.get(name, [None] * size)
            return [parse(None if each is None else str(each)) for each in values]

        verdicts = read("outcome", cells.verdict)
        if None in verdicts:
            raise FopuError(
                f"An outcome of {columns['outcome'][verdicts.index(None)]!r} is unclear. Use "
                "agreed/disagreed/ignored, upheld/dismissed, 1/0 or a missing value."
            )
        reporters = read("reporter", cells.identifier)
        if None in reporters:
            raise FopuError("A reporter's id has lost digits as a float. Give integers or strings.")
        named = [reporter or None for reporter in reporters]
        found = cls.of(rows, named, read("reason", cells.group), verdicts)
        order = _oldest_first(columns.get("time", [None] * size))
        order = order[np.argsort(rows[order], kind="stable")]
        return found.where(order[rows[order] >= 0])

    def __len__(self) -> int:
        return len(self.posts)

    def where(self, chosen: Any) -> Self:
        columns = self.posts, self.reporters, self.reasons, self.verdicts, self.weights
        return type(self)(*(column[chosen] for column in columns))

    def on(self, rows: slice | NDArray[np.intp]) -> Self:
        """The reports on these posts, which are numbered anew. `rows` must rise."""
        if isinstance(rows, slice):
            kept = self.where(slice(*np.searchsorted(self.posts, [rows.start, rows.stop])))
            return replace(kept, posts=kept.posts - rows.start)
        kept = self.where(np.isin(self.posts, rows))
        return replace(kept, posts=np.searchsorted(rows, kept.posts))

    def runs(self, posts: int, room: Callable[[], int]) -> Iterator[slice]:
        """Runs of as many posts as there is `room` for, in which no account reports two."""
        start = 0
        while start < posts:
            stop, earliest = start + room(), dict[str, int]()
            made = slice(*np.searchsorted(self.posts, [start, stop]))
            named = zip(self.posts[made], self.reporters[made], strict=True)
            again = (at for at, name in named if name and earliest.setdefault(name, at) < at)
            yield slice(start, start := int(next(again, stop)))

    def reported(self, posts: int) -> Floats:
        """The chance that at least one of each post's reports is in earnest."""
        accounts = (name or at for at, name in enumerate(self.reporters))
        listed = zip(self.posts.tolist(), accounts, self.weights.tolist(), strict=True)
        by_account = {(post, account): weight for post, account, weight in listed}
        doubt = np.ones(posts)
        for (post, _), weight in by_account.items():
            doubt[post] *= 1 - weight
        return 1 - doubt

    def post_verdicts(self, posts: int) -> Floats:
        """Upheld if any reason is, and dismissed if all are. A reason's last verdict stands."""
        verdicts = np.full(posts, np.nan)
        if np.isnan(self.verdicts).all():
            return verdicts
        last: dict[int, dict[str | None, float]] = {}
        for post, reason, verdict in zip(self.posts, self.reasons, self.verdicts, strict=True):
            by_reason = last.setdefault(post, {})
            if reason not in by_reason or verdict == verdict:
                by_reason[reason] = verdict
        for post, by_reason in last.items():
            verdicts[post] = 1 if 1 in by_reason.values() else sum(by_reason.values())
        return verdicts

    def added_to(self, records: Records) -> Records:
        """A verdict on the post as a whole outranks those on its reports."""
        return replace(
            records,
            reported=np.maximum(records.reported, self.reported(len(records))),
            verdicts=np.where(records.judged, records.verdicts, self.post_verdicts(len(records))),
        )

    def for_reason(self, reason: str, records: Records) -> Records:
        """A verdict on a whole post speaks only of the reasons for which it was reported."""
        none = np.full(len(records), np.nan)
        blank = replace(records, reported=np.zeros(len(records)), verdicts=none, chances=none)
        own = self.where(self.reasons == reason).added_to(blank)
        inherited = (own.reported > 0) & ~own.judged
        return replace(own, verdicts=np.where(inherited, records.verdicts, own.verdicts))


def _columns_of(frame: Any) -> dict[str, list[Any]]:
    columns = columns_of(frame)
    by_key = {cells.name_key(str(name)): column for name, column in columns.items()}
    found = {}
    for role, usual in USUAL_NAMES.items():
        if keys := [key for key in map(cells.name_key, usual) if key in by_key]:
            found[role] = list(cells_of(by_key[keys[0]]))
    if "post_id" not in found:
        raise FopuError(f"`reports` must be a table with a column 'post_id'. It has {[*columns]}.")
    if len(set(map(len, found.values()))) > 1:
        raise FopuError("The columns of `reports` differ in length.")
    return found


def _oldest_first(column: list[Any]) -> NDArray[np.intp]:
    moments = [times.seconds(None if time is None else str(time)) for time in column]
    if None in moments:
        times.warn_of_unclear(column[moments.index(None)])
        return np.arange(len(column))
    return np.argsort(np.array(moments, np.float64), kind="stable")
