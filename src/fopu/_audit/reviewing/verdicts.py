"""The review sheet as it comes back: its verdicts, and whether they are still a fair sample."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from fopu._audit.reviewing.sheet import (
    ANY_REASON,
    COLUMNS,
    DRAW,
    PLACE,
    REASON,
    UNSURE,
    fingerprint,
    may_show,
)
from fopu._base import cells
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.decision.summary import Notice
from fopu._files.tables import Batch, Source

_FEW_SKIPPED = 0.05
_SAME_FILES = "Give the files that the sheet was drawn from, with their rows in the same order."


@dataclass(frozen=True)
class _Line:
    """One post of a sheet."""

    row: int
    verdict: float
    seen: bool  # it has a verdict, or the reviewer was unsure
    chance: float
    fingerprint: str
    shown: dict[str, str | None]  # only where the sheet has no text
    draw: str
    place: int  # in its draw, from 1
    size: int  # of its draw
    file: str
    where: str
    round: int = 1


class Reviews:
    """The verdicts of some sheets, by the row of the data that they were drawn from."""

    def __init__(self, lines: Sequence[_Line] = (), notices: Sequence[Notice] = ()) -> None:
        by_row: dict[int, _Line] = {}
        for each in lines:
            if (first := by_row.setdefault(each.row, each)).verdict != each.verdict:
                raise FopuError(f"{first.where} and {each.where} disagree on row {each.row + 1}.")
        self._lines = [by_row[row] for row in sorted(by_row)]
        self._rows = np.array(sorted(by_row), np.int64)
        self.notices = list(notices)

    def __len__(self) -> int:
        return len(self._rows)

    def align(self, first_row: int, rows: int, texts: pa.Array | None) -> tuple[Floats, Floats]:
        """The verdicts and chances of a batch of the data, with NaN for unreviewed rows."""
        verdicts, chances = np.full((2, rows), np.nan)
        for each in self._among(first_row, rows):
            row = each.row - first_row
            verdicts[row], chances[row] = each.verdict, each.chance
            if texts is None or not each.fingerprint.startswith("t"):
                continue
            if each.fingerprint != fingerprint(texts[row].as_py()):
                raise FopuError(
                    f"{each.where} is about another text than row {each.row + 1} of the data. "
                    + _SAME_FILES
                )
        return verdicts, chances

    def rounds(self, first_row: int, rows: int) -> Floats:
        """Each row's round of review. Those that the data itself holds are round 1."""
        rounds = np.ones(rows)
        for each in self._among(first_row, rows):
            rounds[each.row - first_row] = each.round
        return rounds

    def check_complete(self, total_rows: int) -> None:
        if self._lines and (last := self._lines[-1]).row >= total_rows:
            raise FopuError(
                f"{last.where} is about row {last.row + 1:,}, but the data has {total_rows:,} rows."
            )

    def check_order(self, source: Source, texts_are_read: bool = True) -> None:
        """Where `align` has no text to compare, some column must show the same rows."""
        unchecked = [
            each
            for each in self._lines
            if not (texts_are_read and each.fingerprint.startswith("t"))
        ]
        if not unchecked:
            return
        first_row, found = 0, {}
        for batch in source.batches():
            for each in self._among(first_row, len(batch)):
                found[each.row] = batch.table.slice(each.row - first_row, 1).to_pylist()[0]
            first_row += len(batch)
        self.check_complete(first_row)
        for draw in dict.fromkeys(each.draw for each in unchecked):
            lines = [each for each in unchecked if each.draw == draw]
            rows = [found[each.row] for each in lines]
            if not any(_agree(lines, name, [row[name] for row in rows]) for name in rows[0]):
                raise FopuError(
                    f"{lines[0].file} is about other rows than these: no column has the texts, "
                    f"scores or ids that it was drawn with. {_SAME_FILES}"
                )

    def _among(self, first_row: int, rows: int) -> list[_Line]:
        start, stop = np.searchsorted(self._rows, [first_row, first_row + rows])
        return self._lines[start:stop]


def _agree(lines: Sequence[_Line], column: str, values: Sequence[object]) -> bool:
    """Whether a column holds what was fingerprinted, or ids that the sheet shows too."""
    texts = ["" if value is None else str(value) for value in values]
    marks = [each.fingerprint for each in lines]
    numbers = (np.nan if (it := cells.number(text)) is None else it for text in texts)
    ids = [cells.identifier(text) for text in texts]
    return marks in (list(map(fingerprint, texts)), list(map(fingerprint, numbers))) or (
        len(set(ids)) == len(ids) > 2
        and ids == [cells.identifier(each.shown.get(column)) for each in lines]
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


def read_reviews(paths: Sequence[str | os.PathLike[str]], reason: str | None = None) -> Reviews:
    """Each draw is one round, even where several moderators each filled in part of a copy."""
    draws: dict[str, list[_Line]] = {}
    for path in paths:
        for line in _read(path, reason or ANY_REASON):
            draws.setdefault(line.draw, []).append(line)
    judged: list[_Line] = []
    notices: list[Notice] = []
    for number, lines in enumerate(draws.values(), 2):
        notices += _checked(lines)
        answered = [each for each in lines if not np.isnan(each.verdict)]
        # A reviewer who stops halfway halves every post's chance.
        done = len({each.place for each in answered}) / lines[0].size
        judged += [replace(it, chance=it.chance * min(done, 1), round=number) for it in answered]
    return Reviews(judged, notices)


def _checked(lines: Sequence[_Line]) -> Iterator[Notice]:
    """Stopping early keeps a shuffled sample fair. Choosing which posts to answer does not."""
    file = lines[0].file
    answered = {each.place: each.verdict for each in lines if not np.isnan(each.verdict)}
    if not answered:
        yield Notice("review", f"{file} has no verdicts yet.")
        return
    seen = {each.place for each in lines if each.seen}
    blanks = max(seen) - len(seen)
    if blanks and len(kinds := set(answered.values())) == 1:
        said, other = ("yes", "no") if kinds == {1} else ("no", "yes")
        raise FopuError(
            f"Every verdict in {file} is “{said}”, and {blanks:,} posts among them are blank or "
            f"deleted. Does a blank mean “{other}”? Then fill that in, or “{UNSURE}”: a blank "
            "counts as not yet read, and these verdicts alone would skew every figure."
        )
    if (skipped := max(seen) - len(answered)) > _FEW_SKIPPED * max(seen):
        yield Notice(
            "review",
            f"In {file}, {skipped:,} of the first {max(seen):,} posts drawn have no verdict. If "
            "they were skipped for what they say, the figures are skewed. Answer them too.",
        )


def _read(path: str | os.PathLike[str], reason: str) -> list[_Line]:
    with Source(path, expect=COLUMNS) as source:
        names = {name: source.find(name) for name in COLUMNS}
        names |= {name: it for name in (DRAW, REASON) if (it := source.find_optional(name))}
        lines = [line for batch in source.batches() for line in _lines(batch, names, reason)]
    if not lines:
        raise FopuError(f"{path} has no posts.")
    return [
        each if each.draw else replace(each, draw=str(path), place=place, size=len(lines))
        for place, each in enumerate(lines, 1)
    ]


def _lines(batch: Batch, names: dict[str, str], reason: str) -> Iterator[_Line]:
    def texts(name: str) -> list[str]:
        found = batch.texts(names[name]).to_pylist() if name in names else [""] * len(batch)
        return [each.strip() for each in found]

    rows, chances = batch.numbers(names["row"]), batch.numbers(names["review_chance"])
    verdicts = batch.parsed(names["verdict"], _verdict, f"yes, no, {UNSURE} or a blank")
    columns = zip(*map(texts, ("verdict", "fingerprint", DRAW, REASON)), strict=True)
    for index, (answer, mark, draw, drawn_for) in enumerate(columns):
        if np.isnan(rows[index]) and np.isnan(verdicts[index]):
            continue  # such as a note under the table
        if not (1 <= rows[index] < 1e15 and rows[index].is_integer()):
            raise batch.bad_cell(index, names["row"], "a row number")
        if not 0 < chances[index] <= 1:
            raise batch.bad_cell(index, names["review_chance"], "a chance above 0 and at most 1")
        if drawn_for and cells.plain(drawn_for) != cells.plain(reason):
            fix = (
                "without --reason" if drawn_for == ANY_REASON else "in an audit with that --reason"
            )
            raise FopuError(
                f"{batch.file} asked about {drawn_for!r}, not {reason!r}. Use it {fix}."
            )
        place = PLACE.fullmatch(draw)
        if DRAW in names and not (place and 0 < int(place["place"]) <= int(place["size"])):
            raise batch.bad_cell(index, names[DRAW], "what fopu review wrote there")
        shown = {} if mark.startswith("t") else batch.table.slice(index, 1).to_pylist()[0]
        yield _Line(
            row=int(rows[index]) - 1,
            verdict=verdicts[index],
            seen=not cells.is_blank(answer),
            chance=chances[index],
            fingerprint=mark.lower(),
            shown={name: str(value) for name, value in shown.items() if may_show(name)},
            draw=place["draw"] if place else "",
            place=int(place["place"]) if place else 0,
            size=int(place["size"]) if place else 0,
            file=batch.file,
            where=batch.place(index),
        )


def _verdict(cell: str | None) -> float | None:
    return np.nan if cells.plain(cell) in (UNSURE, "?") else cells.verdict(cell)
