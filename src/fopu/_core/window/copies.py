"""Floods: copies and near-copies of a text count as little more than one.

A text is known by a MinHash sketch of its words. Texts whose sketches mostly agree are a family.
The more posts have passed since the family's last copy, the more the next one counts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, Keys, State, restored
from fopu._base.jit import kernel

Sketches = NDArray[np.uint16]  # (text, cell); 0 where no word falls in a cell

_CELLS, _CELLS_PER_LOOKUP = 16, 2
_LEAST_AGREEMENT = 0.7
_SILENCE = 500  # posts, after which a copy counts in full again
_FLOOD = 50  # this many copies within about _SILENCE posts make a flood
_FAMILIES, _SLOTS = 1 << 12, 1 << 16
_LAST_SEEN, _RECENT_COPIES = range(2)
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Flood(NamedTuple):
    posts_since: int
    copies: int


class Copies:
    def __init__(self) -> None:
        self._sketches = np.zeros((_FAMILIES, _CELLS), np.uint16)
        self._histories = np.zeros((_FAMILIES, 3))  # last seen, recent copies, all copies
        self._slots = np.zeros(_SLOTS, np.uint16)  # the family that last had these cells
        self._counters = np.zeros(4, np.int64)  # posts, families, the last flood's end and size

    def recent_flood(self, within: int) -> Flood | None:
        posts, _, end, copies = self._counters.tolist()
        return Flood(posts - end, copies) if copies and posts - end < within else None

    def weigh(self, sketches: Sketches) -> Floats:
        """How much each of the next posts counts, from 0 to 1."""
        return _weigh(sketches, self._sketches, self._histories, self._slots, self._counters)

    def forget(self) -> None:
        """A sketch shows some of its post's words, and nothing says which post that was."""
        self._sketches[:] = self._slots[:] = 0

    def state(self) -> State:
        return {name.removeprefix("_"): array for name, array in vars(self).items()}

    def restore(self, state: State) -> None:
        for name, array in self.state().items():
            array[:] = restored(state[name], like=array)
        posts, seen = self._counters[0], self._histories[:, _LAST_SEEN]
        if self._slots.max() >= _FAMILIES or self._counters.min() < 0 or seen.max() > posts:
            raise ValueError("its families of copies are out of range")


@kernel
def sketch(text_starts: NDArray[np.int64], words: Keys) -> Sketches:
    """Each word falls in one cell, and a cell keeps the least hash that fell in it."""
    sketches = np.zeros((len(text_starts) - 1, _CELLS), np.uint16)
    for text in range(len(sketches)):
        for word in words[text_starts[text] : text_starts[text + 1]]:
            mixed = word * _MIX
            cell, value = mixed >> np.uint64(60), np.uint16(mixed >> np.uint64(40)) | np.uint16(1)
            if sketches[text, cell] == 0 or value < sketches[text, cell]:
                sketches[text, cell] = value
    return sketches


@kernel
def near_copies(of: Sketches, among: Sketches) -> NDArray[np.intp]:
    """The rows of the sketches that agree with this one."""
    return np.flatnonzero(np.array([_agree(of, other) for other in among], np.bool_))


@kernel
def _agree(one: Sketches, other: Sketches) -> bool:
    used = same = 0
    for cell in range(_CELLS):
        used += (one[cell] | other[cell]) != 0
        same += one[cell] == other[cell] and one[cell] != 0
    return used > 0 and same >= _LEAST_AGREEMENT * used


@kernel
def _weigh(
    sketches: Sketches,
    families: Sketches,
    histories: Floats,
    slots: NDArray[np.uint16],
    counters: NDArray[np.int64],
) -> Floats:
    weights = np.ones(len(sketches))
    lookups = np.empty(_CELLS // _CELLS_PER_LOOKUP, np.uint64)
    for post in range(len(sketches)):
        counters[0] += 1
        own, family = sketches[post], -1
        for lookup in range(len(lookups)):
            key = np.uint64(lookup)
            for cell in range(lookup * _CELLS_PER_LOOKUP, (lookup + 1) * _CELLS_PER_LOOKUP):
                key = (key + np.uint64(own[cell]) + np.uint64(1)) * _MIX
            lookups[lookup] = key >> np.uint64(48)
            if family < 0 and _agree(own, families[slots[lookups[lookup]]]):
                family = int(slots[lookups[lookup]])
        if family < 0:
            family = counters[1] % _FAMILIES
            counters[1] += 1
            families[family], histories[family] = own, 0
        else:
            # A stream of only a few texts repeats them all often, and that is no flood.
            silence = (counters[0] - histories[family, _LAST_SEEN]) / min(counters[1], _SILENCE)
            weights[post] = min(silence, 1)
            histories[family, _RECENT_COPIES] *= np.exp(-silence)
        histories[family, _LAST_SEEN] = counters[0]
        histories[family, _RECENT_COPIES:] += 1
        if histories[family, _RECENT_COPIES] > _FLOOD:
            counters[2], counters[3] = counters[0], int(histories[family, -1])
        for slot in lookups:
            slots[slot] = family
    return weights
