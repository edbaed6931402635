"""`--reports FLAGS` and the options that go with it, for `train`, `audit` and `review`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fopu._base.errors import FopuError
from fopu._cli.options import option
from fopu._cli.printing import tell

if TYPE_CHECKING:
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.jobs.reports_table import ReportsTable
    from fopu._files.tables import ReadOptions
    from fopu._models.reasons import Renaming


Files = Annotated[
    list[str] | None,
    option("reports", "FLAGS", "A second table, with a row for each report. May be repeated."),
]
Id = Annotated[str | None, option("id", "COL", "The posts' ids. With --reports, 'id' by default.")]
PostId = Annotated[str | None, option("post-id", "COL", "Which post. Default: 'post_id'.")]
Reporter = Annotated[str | None, option("reporter", "COL|none", "Who. Default: 'reporter'.")]
ReasonColumn = Annotated[str | None, option("reason-column", "COL|none", "Why. Default: 'reason'.")]
Time = Annotated[str | None, option("report-time", "COL|none", "When. Default: 'time'.")]
Outcome = Annotated[
    str | None, option("outcome", "COL|none", "Agreed, disagreed or ignored. Default: 'outcome'.")
]
Merged = Annotated[
    list[str] | None,
    option("merge-reasons", "NAME=A,B", "Count the reasons A and B as NAME. May be repeated."),
]
Skipped = Annotated[
    list[str] | None,
    option("skip-reason", "NAME", "Leave out the reports with this reason. May be repeated."),
]
Reason = Annotated[
    str | None,
    option("reason", "NAME", "Only this reason's reports, and the model's flags for it."),
]

_ID_COLUMNS = ("id", "post_id", "comment_id", "message_id")


@dataclass(frozen=True)
class ReportsRequest:
    """A group of options, for `with_groups`."""

    files: Files = None
    id: Id = None
    post_id: PostId = None
    reporter: Reporter = None
    reason_column: ReasonColumn = None
    time: Time = None
    outcome: Outcome = None
    merged: Merged = None
    skipped: Skipped = None

    def check(self, reported: str, positive: Sequence[str] | None) -> None:
        if self.files and (reported != "reported" or positive):
            raise FopuError(
                "--reports says what was reported. Leave out --reported and --positive."
            )
        if not self.files and any([*self._named.values(), self.merged, self.skipped]):
            raise FopuError("The options for a table of reports need that table: --reports FLAGS.")

    @property
    def renaming(self) -> "Renaming | None":
        """None if no option merges a reason or leaves one out."""
        from fopu._models.reasons import Renaming

        targets: dict[str, str | None] = {}
        for merge in self.merged or ():
            name, _, reasons = merge.partition("=")
            if not (name.strip() and reasons.strip()):
                raise FopuError(f"--merge-reasons takes NAME=REASON,REASON; not {merge!r}.")
            targets |= dict.fromkeys(filter(str.strip, reasons.split(",")), name)
        targets |= dict.fromkeys(self.skipped or ())
        return Renaming.of(targets) if targets else None

    def join(
        self,
        source: "JoinedSource",
        options: "ReadOptions",
        renaming: "Renaming",
        *,
        only: str | None = None,
        by_reason: bool = False,
    ) -> tuple[str, "ReportsTable"]:
        """Returns the posts' column of ids, and the table as it was read."""
        from fopu._files.jobs.reports_table import ReportsTable
        from fopu._files.tables.base import listed

        usual = next(filter(None, map(source.find_optional, _ID_COLUMNS)), "id")
        ids = source.find(self.id or usual, "--id")
        needs_reasons = bool(by_reason or only or renaming.targets)
        table = ReportsTable(self.files or (), options, self._named, renaming, only, needs_reasons)
        matched = source.join(ids, table)
        if only and not matched.reports:
            known = listed(sorted(table.reasons))
            raise FopuError(f"No report counts as the reason {only!r}. The reports have {known}.")
        if self.renaming and (unused := self.renaming.unused(table.reasons)):
            known = listed(sorted(table.reasons))
            tell(f"Warning: No report has the reason {listed(unused)}. The reports have {known}.")
        said = f"Reports: {matched.reports - matched.unknown:,}"
        said += f", besides {table.left_out:,} for other reasons" if table.left_out else ""
        said += f". Read the columns {listed(table.columns.values())}"
        tell(f"{said}{f', and not {listed(table.unread)}' if table.unread else ''}.")
        return ids, table

    @property
    def _named(self) -> dict[str, str | None]:
        return {
            "post_id": self.post_id,
            "reporter": self.reporter,
            "reason": self.reason_column,
            "time": self.time,
            "outcome": self.outcome,
        }
