"""The arguments and options that several commands share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from fopu._files.tables import ReadOptions


def option(name: str, metavar: str | None, help: str, *aliases: str, **more: Any) -> Any:
    return typer.Option(*aliases, f"--{name}", metavar=metavar, help=help, **more)


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, JSON Lines, JSON, Parquet or xlsx, gzipped or not, read in order. "
        "Also a folder, a pattern, a URL, or - for standard input.",
    ),
]
TextColumn = Annotated[str, option("text", "COL", "The column of posts: a name or a position.")]
ReportedColumn = Annotated[
    str,
    option(
        "reported",
        "COL",
        "The column that says what was reported: 1/0, yes/no, a count, or blank for no.",
    ),
]
HiddenColumn = Annotated[
    str | None,
    option(
        "hidden", "COL", "The column that says what was taken down before people could report it."
    ),
]
Positive = Annotated[
    list[str] | None,
    option("positive", "VALUE", "The value that means reported. May be repeated."),
]
GroupColumns = Annotated[
    list[str] | None,
    option("group-column", "COL", "A column whose values are groups. May be repeated."),
]
TrustSheets = Annotated[
    bool, option("trust-sheets", None, "Use the sheets even if they look wrongly filled in.")
]
Encoding = Annotated[
    str | None,
    option("encoding", "NAME", "The files' encoding, if guessed wrong."),
]
Separator = Annotated[
    str | None,
    option("separator", "CHAR", "What parts the fields, if guessed wrong."),
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether the files have a header, if guessed wrong."),
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
]
Cluster = Annotated[
    str | None,
    option(
        "cluster",
        "local|ADDRESS",
        "Share the work among Dask workers: new ones on this machine, or a scheduler's.",
    ),
]


@dataclass(frozen=True)
class FileFormat:
    """A group of options, for `with_groups`."""

    encoding: Encoding = None
    separator: Separator = None
    header: Header = None

    @property
    def options(self) -> "ReadOptions":
        from fopu._files.tables import ReadOptions

        return ReadOptions(self.encoding, self.separator, self.header)
