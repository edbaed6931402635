"""Read the lines of a review sheet that has come back."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from fopu._audit.reviewing.sheet import ANY_REASON, COLUMNS, DRAW, PLACE, REASON, UNSURE, may_show
from fopu._base import cells
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, Source


@dataclass(frozen=True)
class Line:
    """What one reviewer said of one post."""

    row: int
    verdict: float  # NaN if there is none
    seen: bool  # it has a verdict, or the reviewer was unsure
    reviewer: str  # the file, and the column if it has several
    chance: float
    fingerprint: str
    shown: dict[str, str]  # only where the sheet has no text
    draw: str
    place: int  # in its draw, from 1
    size: int  # of its draw
    where: str
    round: int = 1

    @property
    def answered(self) -> bool:
        return not np.isnan(self.verdict)

    @property
    def is_of_text(self) -> bool:
        return self.fingerprint.startswith("t")


def read_lines(path: str | os.PathLike[str], reason: str | None) -> list[Line]:
    with Source(path, expect=COLUMNS[2:]) as source:
        needed = [name for name in COLUMNS if name != "verdict"]
        names = {name: source.find(name) for name in needed}
        names |= {name: it for name in (DRAW, REASON) if (it := source.find_optional(name))}
        columns = _verdict_columns(source) or [source.find("verdict")]
        lines = []
        for column in columns:
            reviewer = f"{path}, column {column!r}" if columns[1:] else str(path)
            own = [
                line
                for batch in source.batches()
                for line in _lines(batch, names | {"verdict": column}, reviewer, reason)
            ]
            lines += [
                each if each.draw else replace(each, draw=str(path), place=place, size=len(own))
                for place, each in enumerate(own, 1)
            ]
    if not lines:
        raise FopuError(f"{path} has no posts.")
    return lines


def holds_verdicts(path: Path) -> bool:
    """Whether someone's work would be lost by writing here."""
    if not path.is_file():
        return False
    try:
        with Source(path, expect=COLUMNS[2:]) as source:
            columns = _verdict_columns(source)
            batches = source.batches(columns) if columns else ()
            return any(any(batch.distinct(it)[0]) for batch in batches for it in columns)
    except FopuError:
        return False


def _verdict_columns(source: Source) -> list[str]:
    """Two people who share a sheet each add a column, such as "verdict 2" or "Ana's verdict"."""
    return [
        name
        for name in source.schema.names
        if len(words := name.lower().split()) <= 3
        and "verdict" in name.lower()
        and not {"note", "notes", "reason", "comment"} & set(words)
    ]


def _lines(
    batch: Batch, names: dict[str, str], reviewer: str, reason: str | None
) -> Iterator[Line]:
    def texts(name: str) -> list[str]:
        found = batch.texts(names[name]).to_pylist() if name in names else [""] * len(batch)
        return [each.strip() for each in found]

    reason = reason or ANY_REASON
    rows, chances = batch.numbers(names["row"]), batch.numbers(names["review_chance"])
    verdicts = batch.parsed(names["verdict"], _verdict, f"yes, no, {UNSURE} or a blank")
    places = [PLACE.fullmatch(each) for each in texts(DRAW)]
    is_post = ~np.isnan(rows) | ~np.isnan(verdicts)  # unlike a note under the table
    checks = {
        "row": ((rows >= 1) & (rows < 1e15) & (rows % 1 == 0), "a row number"),
        "review_chance": ((chances > 0) & (chances <= 1), "a chance above 0 and at most 1"),
        DRAW: ([it and int(it["place"]) <= int(it["size"]) for it in places], "what fopu wrote"),
    }
    for name, (is_right, expected) in checks.items():
        if name in names:
            batch.refuse(is_post & ~np.array(is_right, bool), names[name], expected)
    columns = zip(*map(texts, ("verdict", "fingerprint", REASON)), places, strict=True)
    for index, (answer, mark, drawn_for, place) in compress(enumerate(columns), is_post):
        if drawn_for and cells.plain(drawn_for) != cells.plain(reason):
            fix = "without --reason" if drawn_for == ANY_REASON else "with that --reason"
            raise FopuError(f"{batch.file} asked about {drawn_for!r}. Use it {fix}.")
        shown = {} if mark.startswith("t") else batch.table.slice(index, 1).to_pylist()[0]
        yield Line(
            row=int(rows[index]) - 1,
            verdict=verdicts[index],
            seen=not cells.is_blank(answer),
            reviewer=reviewer,
            chance=chances[index],
            fingerprint=mark.lower(),
            shown={
                name: str(it) for name, it in shown.items() if it is not None and may_show(name)
            },
            draw=place["draw"] if place else "",
            place=int(place["place"]) if place else 0,
            size=int(place["size"]) if place else 0,
            where=batch.place(index),
        )


def _verdict(cell: str | None) -> float | None:
    return np.nan if cells.plain(cell) in (UNSURE, "?") else cells.verdict(cell)
