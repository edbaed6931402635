"""`--reports FLAGS` and the options that go with it, for `train`, `audit` and `review`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fopu._base.errors import FopuError, warn
from fopu._cli.options import option, optional
from fopu._cli.printing import tell

if TYPE_CHECKING:
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.jobs.reports_table import ReportsTable
    from fopu._files.tables import ReadOptions
    from fopu._models.reasons import Renaming

Skipped = Annotated[
    list[str] | None,
    option("skip-reason", "NAME", "Leave out the reports with this reason. Repeatable."),
]
Reason = Annotated[
    str | None, option("reason", "NAME", "Only this reason's reports, and the flags for it.")
]

_ID_COLUMNS = ("id", "post_id", "comment_id", "message_id")


@dataclass(frozen=True)
class ReportsRequest:
    """A group of options, for `with_groups`."""

    files: Annotated[
        list[str] | None,
        option("reports", "FLAGS", "A second table, with a row for each report. Repeatable."),
    ] = None
    id: str | None = optional("COL", "The posts' ids. With --reports, 'id' by default.")
    post_id: str | None = optional("COL", "Which post. Default: 'post_id'.")
    reporter: str | None = optional("COL|none", "Who. Default: 'reporter'.")
    reason_column: str | None = optional("COL|none", "Why. Default: 'reason'.")
    report_time: str | None = optional("COL|none", "When. Default: 'time'.")
    outcome: str | None = optional("COL|none", "Agreed, disagreed or ignored. Default: 'outcome'.")
    merge_reasons: list[str] | None = optional("NAME=A,B", "Count A and B as NAME. Repeatable.")
    skipped: Skipped = None

    def check(self, reported: str, positive: Sequence[str] | None) -> None:
        if self.files and (reported != "reported" or positive):
            raise FopuError("--reports gives the reports. Leave out --reported and --positive.")
        if not self.files and any(value for name, value in vars(self).items() if name != "id"):
            raise FopuError("The options for a table of reports need that table: --reports FLAGS.")

    @property
    def renaming(self) -> "Renaming | None":
        """None if no option merges a reason or leaves one out."""
        from fopu._models.reasons import Renaming

        targets: dict[str, str | None] = {}
        for merge in self.merge_reasons or ():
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
        named = self.post_id, self.reporter, self.reason_column, self.report_time, self.outcome
        table = ReportsTable(self.files or (), options, named, renaming, only, needs_reasons)
        matched, known = source.join(ids, table), listed(sorted(table.reasons))
        if only and not matched:
            raise FopuError(f"No report counts as the reason {only!r}. The reports have {known}.")
        if self.renaming and (unused := self.renaming.unused(table.reasons)):
            warn(f"No report has the reason {listed(unused)}. The reports have {known}.")
        said = f"Reports: {matched:,}"
        said += f", besides {table.left_out:,} for other reasons" if table.left_out else ""
        said += f". Read the columns {listed(table.columns.values())}"
        tell(f"{said}{f', and not {listed(table.unread)}' if table.unread else ''}.")
        return ids, table
