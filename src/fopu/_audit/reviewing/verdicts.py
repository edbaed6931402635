"""The verdicts of some review sheets, matched to the rows of the data."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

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
    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        reason: str | None = None,
        trusted: bool = False,
    ) -> None:
        """Copies of one sheet make one round, whether their reviewers share the posts or not.

        Unless they are `trusted`, sheets that look wrongly filled in are refused.
        """
        self._trusted = trusted
        self._signs: dict[int, float] = {}
        self._answered: list[Line] = []
        distinct = {Path(each).resolve(): each for each in paths}.values()
        draws = _by("draw", (line for path in distinct for line in read_lines(path, reason)))
        for number, draw in enumerate(draws, 2):
            self._refuse(soundness.doubt_about_blanks(draw))
            answered = [each for each in draw if each.answered]
            # A reviewer who stops halfway halves every post's chance.
            done = min(len({each.place for each in answered}) / draw[0].size, 1)
            self._answered += [
                replace(it, chance=it.chance * done, round=number) for it in answered
            ]
        posts = _by("row", sorted(self._answered, key=lambda line: line.row))
        self._lines = list(map(_majority, posts))
        self._rows = np.array([each.row for each in self._lines], np.int64)
        self.agreement = soundness.agreement_in(posts)
        self.notices = list(soundness.notices(draws, self.agreement))

    def __len__(self) -> int:
        return len(self._rows)

    def align(
        self, first_row: int, rows: int, texts: pa.Array | None, tie: float = np.nan
    ) -> tuple[Floats, Floats]:
        """The verdicts and chances of a batch of the data, with NaN for unreviewed rows."""
        verdicts, chances = np.full((2, rows), np.nan)
        for row, each in self._among(first_row, rows).items():
            verdicts[row], chances[row] = each.verdict if each.answered else tie, each.chance
            if texts and each.is_of_text and each.fingerprint != fingerprint(texts[row].as_py()):
                raise FopuError(
                    f"{each.where} is about another text than row {each.row + 1} of the data. "
                    + _SAME_FILES
                )
        return verdicts, chances

    def rounds(self, first_row: int, rows: int) -> Floats:
        """Each row's round of review. Those that the data itself holds are round 1."""
        rounds, lines = np.ones(rows), self._among(first_row, rows)
        rounds[list(lines)] = [each.round for each in lines.values()]
        return rounds

    def note_signs(self, first_row: int, signs: Floats) -> None:
        """`signs` counts, for each row of a batch, whether it was flagged and whether reported."""
        self._signs |= {first_row + row: signs[row] for row in self._among(first_row, len(signs))}

    def check_answers(self) -> None:
        """Once all the signs are noted."""
        self._check_are_among(self._signs)
        for lines in _by("reviewer", self._answered):
            verdicts, signs = np.array([(it.verdict, self._signs[it.row]) for it in lines]).T
            self._refuse(soundness.doubt_about_answers(lines[0].reviewer, verdicts, signs))

    def check_order(self, source: Source, texts_are_read: bool) -> None:
        """Where `align` has no text to compare, the other columns must show the same rows."""
        if not (unchecked := [it for it in self._lines if not (texts_are_read and it.is_of_text)]):
            return
        found = cells_at(source, self._rows.tolist(), source.schema.names)
        self._check_are_among(found)
        for lines in _by("draw", unchecked):
            columns = {name: [found[it.row][name] for it in lines] for name in source.schema.names}
            if not _are_the_same_rows(lines, columns):
                raise FopuError(
                    f"{lines[0].reviewer} is about other rows than these: no column has the texts, "
                    f"scores or ids that it was drawn with. {_SAME_FILES}"
                )

    def _check_are_among(self, rows: Collection[int]) -> None:
        if self._lines and (last := self._lines[-1]).row not in rows:
            raise FopuError(
                f"{last.where} is about row {last.row + 1:,}, which the data lacks. {_SAME_FILES}"
            )

    def _refuse(self, doubt: str | None) -> None:
        if doubt and not self._trusted:
            raise FopuError(f"{doubt} If it is right as it is, add --trust-sheets.")

    def _among(self, first_row: int, rows: int) -> dict[int, Line]:
        """By their rows within the batch."""
        start, stop = np.searchsorted(self._rows, [first_row, first_row + rows])
        return {each.row - first_row: each for each in self._lines[start:stop]}


def cells_at(source: Source, rows: Sequence[int], columns: Sequence[str]) -> dict[int, Any]:
    """Some rows of the data, each as a dict, by their numbers."""
    found: dict[int, Any] = {}
    first_row, wanted = 0, np.array(rows)
    for batch in source.batches(columns) if columns else ():
        here = wanted[(wanted >= first_row) & (wanted < first_row + len(batch))]
        table = batch.table.select(columns).take(here - first_row)
        found |= dict(zip(here.tolist(), table.to_pylist(), strict=True))
        first_row += len(batch)
    return found


def _are_the_same_rows(lines: Sequence[Line], columns: dict[str, list[object]]) -> bool:
    """Whether a column holds what was fingerprinted, or the sheet shows enough of these cells.

    Enough is what tells most of its rows apart, as a column of ids does.
    """
    marks, shown = [each.fingerprint for each in lines], []
    for name, values in columns.items():
        texts = ["" if value is None else str(value) for value in values]
        numbers = (np.nan if (it := cells.number(text)) is None else it for text in texts)
        if marks in (list(map(fingerprint, texts)), list(map(fingerprint, numbers))):
            return True
        if (own := [_plain(it.shown.get(name)) for it in lines]) == list(map(_plain, texts)):
            shown.append(own)
    return len(set(zip(*shown, strict=True))) > max(len(lines) / 2, 2)


def _plain(cell: str | None) -> str:
    """A spreadsheet keeps a whole number as it is, but may round a fraction."""
    number = cells.number(cell)
    if number is None:
        return cells.plain(cell)
    return f"{number:.0f}" if number.is_integer() else f"{number:.5g}"


def _by(field: str, lines: Iterable[Line]) -> list[list[Line]]:
    groups: dict[object, list[Line]] = {}
    for line in lines:
        groups.setdefault(getattr(line, field), []).append(line)
    return list(groups.values())


def _majority(lines: Sequence[Line]) -> Line:
    """A tie has no verdict."""
    yes = np.mean([each.verdict for each in lines])
    return replace(lines[0], verdict=np.nan if yes == 0.5 else float(yes > 0.5))
