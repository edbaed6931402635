"""Ways to declare an option, and the arguments and options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from fopu._files.tables import ReadOptions


def option(name: str, metavar: str | None, help: str, *aliases: str, **more: Any) -> Any:
    """For `Annotated`."""
    return typer.Option(*aliases, f"--{name}", metavar=metavar, help=help, **more)


def optional(metavar: str | None, help: str, default: object = None, **more: Any) -> Any:
    """As a parameter's or a field's default, which makes an option of that name."""
    return typer.Option(default, metavar=metavar, help=help, **more)


def switch(help: str, default: bool | None = False) -> Any:
    """Likewise, for an option with no value. Unless it is off by default, it has a `--no-` too."""
    return optional(None, help, default)


Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from fopu train.")]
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
    str, option("reported", "COL", "The column of reports: 1/0, yes/no, a count, or blank for no.")
]
HiddenColumn = Annotated[
    str | None,
    option(
        "hidden", "COL", "The column that says what was taken down before people could report it."
    ),
]
Positive = Annotated[
    list[str] | None, option("positive", "VALUE", "The value that means reported. Repeatable.")
]
GroupColumns = Annotated[
    list[str] | None, option("group-column", "COL", "A column whose values are groups. Repeatable.")
]
TrustSheets = Annotated[
    bool, option("trust-sheets", None, "Use the sheets even if they look wrongly filled in.")
]
Seed = Annotated[int, option("seed", "N", "The same seed gives the same result.", min=0)]
Cluster = Annotated[
    str | None, option("cluster", "local|ADDRESS", "Use new Dask workers here, or a scheduler's.")
]


@dataclass(frozen=True)
class FileFormat:
    """A group of options, for `with_groups`."""

    encoding: str | None = optional("NAME", "The files' encoding, if guessed wrong.")
    separator: str | None = optional("CHAR", "What parts the fields, if guessed wrong.")
    header: bool | None = switch("Whether the files have a header, if guessed wrong.", None)

    @property
    def options(self) -> "ReadOptions":
        from fopu._files.tables import ReadOptions

        return ReadOptions(self.encoding, self.separator, self.header)
