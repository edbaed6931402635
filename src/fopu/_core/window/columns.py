"""How the window stores its records: an array for each thing that is known of a post."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Keys, State, Vectors
from fopu._core.window.records import Records

Bits = NDArray[np.uint8]  # (post, byte): a bit for each group
NO_VERDICT = -1
_REPORTS_TO_AN_ALARM = 15


class Columns(NamedTuple):
    """No text is kept, and no feature: only hashes, scores and what became of each post."""

    texts: Keys
    ids: Keys
    scores: Vectors  # (post, part), from before the post was learned; NaN where a part has none
    peaks: Vectors  # the score of its worst sentence; NaN outside a sample of posts
    groups: Bits
    guesses: Bits  # the groups that it reads like, of those known only while learning
    counts: Vectors  # under 1 for a copy in a flood
    stamps: Vectors  # see `Clock`
    reported: Vectors
    eras: NDArray[np.uint8]  # how many times reporting has changed since
    late_scores: Vectors  # the learner's score when its report came late; otherwise NaN
    raided: Bools  # it came, or its report did, while a crowd reported at random
    hidden: Bools
    verdicts: NDArray[np.int8]
    chances: Vectors  # of being drawn for review; otherwise PICKED or NaN

    @classmethod
    def blank(cls, posts: int, parts: int, groups: int) -> Self:
        shapes = {"scores": (parts,), "groups": (-(-groups // 8),), "guesses": (4,)}
        kinds: dict[str, type] = {
            **dict.fromkeys(("texts", "ids"), np.uint64),
            **dict.fromkeys(("groups", "guesses", "eras"), np.uint8),
            **dict.fromkeys(("raided", "hidden"), np.bool_),
            "verdicts": np.int8,
        }
        return cls(
            *(
                np.zeros((posts, *shapes.get(name, ())), kinds.get(name, np.float32))
                for name in cls._fields
            )
        )

    def at(self, places: slice | Bools | NDArray[np.intp]) -> Self:
        parts: list[Any] = [column[places] for column in self]
        return type(self)(*parts)

    def put(self, places: slice, other: "Columns") -> None:
        for name, values in other._asdict().items():
            getattr(self, name)[places] = values

    def sound(self) -> Bools:
        """The records that no raid spoiled, even before the alarm was raised."""
        if not (on_time := self.raided & np.isnan(self.late_scores)).any():
            return ~self.raided
        reports = np.cumsum(self.reported > 0)
        at_next_raid = np.minimum.accumulate(np.where(on_time, reports, np.inf)[::-1])[::-1]
        return np.asarray(~self.raided & (at_next_raid - reports > _REPORTS_TO_AN_ALARM))

    def records(self) -> Records:
        verdicts = np.where(self.verdicts == NO_VERDICT, np.nan, self.verdicts)
        reported, chances = self.reported.astype(np.float64), self.chances.astype(np.float64)
        return Records(self.ids, reported, self.hidden, verdicts, chances)

    def write(self, places: slice | NDArray[np.intp], records: Records) -> None:
        self.reported[places], self.hidden[places] = records.reported, records.hidden
        self.verdicts[places] = np.where(records.judged, records.verdicts, NO_VERDICT)
        self.chances[places] = records.chances

    @classmethod
    def restore(cls, state: State, parts: int, groups: int) -> Self:
        columns = cls.blank(len(state["texts"]), parts, groups)
        for name, column in columns._asdict().items():
            if np.shape(state[name]) != column.shape:
                raise ValueError(f"its records' {name} have the wrong shape")
            column[:] = state[name]
        needed = columns.scores[:, 0], columns.counts, columns.stamps
        if not (
            all(np.isfinite(column).all() for column in needed)
            and not np.isinf(columns.scores).any()
            and columns.counts.min(initial=0) >= 0
            and ((columns.reported >= 0) & (columns.reported <= 1)).all()
            and not ((columns.chances < 0) | (columns.chances > 1)).any()
            and np.isin(columns.verdicts, (NO_VERDICT, 0, 1)).all()
        ):
            raise ValueError("its records are out of range")
        return columns


def packed(members: Bools) -> Bits:
    return np.packbits(members, axis=1, bitorder="little")


def unpacked(bits: Bits, groups: int) -> Bools:
    return np.unpackbits(bits, axis=1, count=groups, bitorder="little").view(np.bool_)


def member_of(bits: Bits, group: int) -> Bools:
    return np.asarray(bits[:, group // 8] & (1 << group % 8) != 0)
