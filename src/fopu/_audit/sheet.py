"""The review sheet: rows that go out to people, and come back with verdicts."""

import os
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables import Batch, Source, write_table

COLUMNS = ("row", "verdict", "review_chance", "fingerprint")


def fingerprint(content: str | float) -> str:
    """Ties a verdict to its row's text or, lacking one, its score.

    The first letter says which, and keeps a spreadsheet from reading the rest as a number.
    """
    if isinstance(content, str):
        return f"t{zlib.crc32(''.join(content.split()).encode()):08x}"
    return f"s{zlib.crc32(f'{content:.5g}'.encode()):08x}"


class Drawn(NamedTuple):
    row: int  # counted from 0 over all the files
    shown: dict[str, Any]  # what the reviewer reads
    reported: bool
    fingerprint: str


def write_sheet(path: str | os.PathLike[str], drawn: Sequence[Drawn], chances: Floats) -> None:
    """The score stays out, so that it cannot sway the reviewer."""
    shown = [name for name in drawn[0].shown if name not in (*COLUMNS, "reported")]
    columns = {
        "row": [each.row + 1 for each in drawn],
        "verdict": pa.nulls(len(drawn), pa.string()),
        **{name: [each.shown[name] for each in drawn] for name in shown},
        "reported": [int(each.reported) for each in drawn],
        "review_chance": [float(f"{chance:.4g}") for chance in chances],
        "fingerprint": [each.fingerprint for each in drawn],
    }
    write_table(path, pa.table(columns))


@dataclass(frozen=True)
class _Verdict:
    row: int
    verdict: float
    chance: float
    fingerprint: str
    place: str


class Reviews:
    """The verdicts of some sheets, by the row of the file that they were drawn from."""

    def __init__(self, verdicts: Sequence[_Verdict] = ()) -> None:
        by_row: dict[int, _Verdict] = {}
        for each in verdicts:
            if (first := by_row.setdefault(each.row, each)).verdict != each.verdict:
                raise FopuError(f"{first.place} and {each.place} disagree on row {each.row + 1}.")
        self._verdicts = [by_row[row] for row in sorted(by_row)]
        self._rows = np.array(sorted(by_row), np.int64)

    def __len__(self) -> int:
        return len(self._rows)

    def align(
        self, first_row: int, rows: int, texts: pa.Array | None = None, scores: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The verdicts and chances of a batch of the file, with NaN for unreviewed rows."""
        verdicts, chances = np.full((2, rows), np.nan)
        start, stop = np.searchsorted(self._rows, [first_row, first_row + rows])
        for each in self._verdicts[start:stop]:
            row = each.row - first_row
            verdicts[row], chances[row] = each.verdict, each.chance
            if each.fingerprint.startswith("t") and texts is not None:
                if each.fingerprint != fingerprint(texts[row].as_py()):
                    raise FopuError(
                        f"{each.place} is about another text than row {each.row + 1} of the data. "
                        "Give the files that the sheet was drawn from, in the same order."
                    )
            elif (
                each.fingerprint.startswith("s")
                and scores is not None
                and each.fingerprint != fingerprint(float(scores[row]))
            ):
                warnings.warn(
                    "The review was drawn from other scores. Its verdicts hold only if the rows "
                    "and their order are the same.",
                    FopuWarning,
                    stacklevel=2,
                )
        return verdicts, chances

    def check_complete(self, total_rows: int) -> None:
        if self._verdicts and (last := self._verdicts[-1]).row >= total_rows:
            raise FopuError(
                f"{last.place} is about row {last.row + 1:,}, but the data has {total_rows:,} rows."
            )


def holds_verdicts(path: Path) -> bool:
    """Whether someone's work would be lost by writing here."""
    if not path.is_file():
        return False
    try:
        with Source(path, expect=COLUMNS) as source:
            column = source.find("verdict")
            return any(any(batch.distinct(column)[0]) for batch in source.batches([column]))
    except FopuError:
        return False


def read_reviews(paths: Sequence[str | os.PathLike[str]]) -> Reviews:
    verdicts: list[_Verdict] = []
    for path in paths:
        with Source(path, expect=COLUMNS) as source:
            names = [source.find(name) for name in COLUMNS]
            found = [each for batch in source.batches(names) for each in _read(batch, *names)]
        if not found:
            warnings.warn(f"{path} has no verdicts yet.", FopuWarning, stacklevel=2)
        verdicts += found
    return Reviews(verdicts)


def _read(batch: Batch, row: str, verdict: str, chance: str, mark: str) -> Iterator[_Verdict]:
    rows, verdicts, chances = batch.numbers(row), batch.verdicts(verdict), batch.numbers(chance)
    marks = batch.texts(mark).to_pylist()
    for index in np.flatnonzero(~np.isnan(verdicts)).tolist():
        if not (1 <= rows[index] < 1e15 and rows[index].is_integer()):
            raise batch.bad_cell(index, row, "a row number")
        if not 0 < chances[index] <= 1:
            raise batch.bad_cell(index, chance, "a chance above 0 and at most 1")
        yield _Verdict(
            int(rows[index]) - 1,
            verdicts[index],
            chances[index],
            marks[index].strip().lower(),
            batch.place(index),
        )
