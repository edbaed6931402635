"""The verdicts of some review sheets, matched to the rows of the data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from fopu._audit.reviewing import soundness
from fopu._audit.reviewing.lines import Line, read_lines
from fopu._audit.reviewing.sheet import fingerprint
from fopu._base import cells
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._files.tables import Source

_SAME_FILES = "Give the files that the sheet was drawn from, with their rows in the same order."


class Reviews:
    def __init__(self, draws: Sequence[Sequence[Line]] = (), trusted: bool = False) -> None:
        """Each draw is one round. Unless they are `trusted`, sheets that look wrong are refused."""
        self._trusted = trusted
        self._signs: dict[int, float] = {}
        self._by_reviewer: dict[str, list[Line]] = {}
        by_row: dict[int, list[Line]] = {}
        for number, draw in enumerate(draws, 2):
            self._refuse(soundness.doubt_about_blanks(draw))
            answered = [each for each in draw if each.answered]
            # A reviewer who stops halfway halves every post's chance.
            done = min(len({each.place for each in answered}) / draw[0].size, 1)
            for each in answered:
                line = replace(each, chance=each.chance * done, round=number)
                by_row.setdefault(line.row, []).append(line)
                self._by_reviewer.setdefault(line.reviewer, []).append(line)
        self._rows = np.array(sorted(by_row), np.int64)
        self._lines = [_majority(by_row[row]) for row in sorted(by_row)]
        self.agreement = soundness.agreement_in(by_row.values())
        self.notices = [it for draw in draws for it in soundness.notices_of_skipping(draw)]
        self.notices += soundness.notices_of_disagreement(self.agreement)

    def __len__(self) -> int:
        return len(self._rows)

    def align(
        self, first_row: int, rows: int, texts: pa.Array | None, tie: float = np.nan
    ) -> tuple[Floats, Floats]:
        """The verdicts and chances of a batch of the data, with NaN for unreviewed rows."""
        verdicts, chances = np.full((2, rows), np.nan)
        for each in self._among(first_row, rows):
            row = each.row - first_row
            verdicts[row], chances[row] = each.verdict if each.answered else tie, each.chance
            if texts is None or not each.fingerprint.startswith("t"):
                continue
            if each.fingerprint != fingerprint(texts[row].as_py()):
                raise FopuError(
                    f"{each.where} is about another text than row {each.row + 1} of the data. "
                    + _SAME_FILES
                )
        return verdicts, chances

    def note_signs(self, first_row: int, signs: Floats) -> None:
        """`signs` counts, for each row of a batch, whether it was flagged and whether reported."""
        lines = self._among(first_row, len(signs))
        self._signs |= {each.row: signs[each.row - first_row] for each in lines}

    def check_answers(self) -> None:
        for reviewer, lines in self._by_reviewer.items():
            verdicts, against = np.array([(it.verdict, self._signs[it.row]) for it in lines]).T
            self._refuse(soundness.doubt_about_answers(reviewer, verdicts, against))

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
            columns = {name: [row[name] for row in rows] for name in rows[0]}
            if not (any(_agree(lines, *it) for it in columns.items()) or _show(lines, columns)):
                raise FopuError(
                    f"{lines[0].reviewer} is about other rows than these: no column has the texts, "
                    f"scores or ids that it was drawn with. {_SAME_FILES}"
                )

    def _refuse(self, doubt: str | None) -> None:
        if doubt and not self._trusted:
            raise FopuError(f"{doubt} If it is right as it is, add --trust-sheets.")

    def _among(self, first_row: int, rows: int) -> list[Line]:
        start, stop = np.searchsorted(self._rows, [first_row, first_row + rows])
        return self._lines[start:stop]


def _agree(lines: Sequence[Line], column: str, values: Sequence[object]) -> bool:
    """Whether a column holds what was fingerprinted, or ids that the sheet shows too."""
    texts = ["" if value is None else str(value) for value in values]
    marks = [each.fingerprint for each in lines]
    numbers = (np.nan if (it := cells.number(text)) is None else it for text in texts)
    ids = [cells.identifier(text) for text in texts]
    return marks in (list(map(fingerprint, texts)), list(map(fingerprint, numbers))) or (
        len(set(ids)) == len(ids) > 2
        and ids == [cells.identifier(each.shown.get(column)) for each in lines]
    )


def _show(lines: Sequence[Line], columns: Mapping[str, Sequence[object]]) -> bool:
    """Whether the sheet shows these cells, in enough columns to tell most of its rows apart."""

    def plain(cell: object) -> object:
        number = cells.number(str(cell))
        return cells.plain(str(cell)) if number is None else f"{number:.5g}"

    same = [
        shown
        for name, values in columns.items()
        if (shown := [plain(each.shown.get(name)) for each in lines]) == list(map(plain, values))
    ]
    return len(set(zip(*same, strict=True))) > max(len(lines) / 2, 2)


def _majority(lines: Sequence[Line]) -> Line:
    """A tie has no verdict."""
    yes = np.mean([each.verdict for each in lines])
    return replace(lines[0], verdict=np.nan if yes == 0.5 else float(yes > 0.5))


def read_reviews(
    paths: Sequence[str | os.PathLike[str]], reason: str | None = None, trusted: bool = False
) -> Reviews:
    """Copies of one sheet make one round, whether their reviewers share the posts or not."""
    draws: dict[str, list[Line]] = {}
    for path in {Path(each).resolve(): each for each in paths}.values():
        for line in read_lines(path, reason):
            draws.setdefault(line.draw, []).append(line)
    return Reviews(list(draws.values()), trusted)
