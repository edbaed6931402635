"""Users' texts, from any container, as the flat UTF-8 that the kernels read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Keys
from fopu._base.errors import FopuError
from fopu._base.frames import cells_of
from fopu._base.jit import kernel

Edit = tuple[int, int, str]  # replace `text[start:end]` with a string


@dataclass(frozen=True, slots=True)
class Texts:
    """Text `i` is `utf8[offsets[i]:offsets[i + 1]]`. A missing text is an empty one."""

    offsets: NDArray[np.int64]
    utf8: NDArray[np.uint8]

    @classmethod
    def of(cls, texts: Any) -> Self:
        """From a string, an iterable of them, or a NumPy, pandas, Polars or Arrow column."""
        if isinstance(texts, cls):
            return texts
        if isinstance(texts, str):
            return cls._of_strings([texts])
        if type(texts).__module__.startswith("pyarrow") and hasattr(texts, "type"):
            return cls._of_arrow(texts)
        if not isinstance(texts, Iterable) or isinstance(texts, bytes | dict):
            raise FopuError(f"Texts must be strings, not {type(texts).__name__}.")
        if len(getattr(texts, "shape", ())) > 1:
            raise FopuError("Texts must be one column, not a table.")
        return cls._of_strings(cells_of(texts))

    @classmethod
    def _of_strings(cls, texts: Iterable[object]) -> Self:
        encoded = [_utf8(text) for text in texts]
        offsets = np.array(list(accumulate(map(len, encoded), initial=0)), np.int64)
        return cls(offsets, np.frombuffer(b"".join(encoded), np.uint8))

    @classmethod
    def _of_arrow(cls, column: Any) -> Self:
        if hasattr(column, "chunks"):
            column = column.combine_chunks()
        offset_type = {"string": np.int32, "large_string": np.int64}.get(str(column.type))
        if offset_type is None or column.null_count or len(column) == 0:
            return cls._of_strings(column.to_pylist())
        _, offset_buffer, data = column.buffers()
        offsets = np.frombuffer(offset_buffer, offset_type)[column.offset :][: len(column) + 1]
        utf8 = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
        utf8.flags.writeable = False  # one array type, so the kernels compile once
        return cls((offsets - offsets[0]).astype(np.int64), utf8)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice) -> Self:
        first, stop, _ = rows.indices(len(self))
        offsets = self.offsets[first : stop + 1]
        return type(self)(offsets - offsets[0], self.utf8[offsets[0] : offsets[-1]])

    def keys(self) -> Keys:
        """A 64-bit hash of each text's bytes."""
        return _keys(self.offsets, self.utf8)

    def replaced(self, new: Mapping[int, str]) -> Self:
        """With other texts in some rows, which come in order."""
        if not new:
            return self
        pieces: list[bytes | memoryview] = []
        lengths, data, at = np.diff(self.offsets, prepend=0), self.utf8.data, 0
        for row, text in new.items():
            pieces += data[at : self.offsets[row]], _utf8(text)
            lengths[row + 1], at = len(pieces[-1]), self.offsets[row + 1]
        utf8 = np.frombuffer(b"".join([*pieces, data[at:]]), np.uint8)
        return type(self)(np.cumsum(lengths), utf8)

    def string(self, row: int) -> str:
        return str(self.utf8.data[self.offsets[row] : self.offsets[row + 1]], "utf-8", "replace")

    def strings(self) -> list[str]:
        data = self.utf8.tobytes()
        return [data[start:end].decode(errors="replace") for start, end in pairwise(self.offsets)]


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The edits come in order, with no overlap."""
    pieces: list[str] = []
    at = 0
    for start, end, new in edits:
        pieces += text[at:start], new
        at = end
    return "".join([*pieces, text[at:]])


@kernel
def _keys(offsets: NDArray[np.int64], utf8: NDArray[np.uint8]) -> Keys:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(keys)):
        at, end = np.uint64(offsets[text]), np.uint64(offsets[text + 1])
        key = end - at
        while at < end:  # eight bytes to a multiplication
            chunk = np.uint64(0)
            for place in range(at, min(at + np.uint64(8), end)):
                chunk = chunk << np.uint64(8) | np.uint64(utf8[place])
            key = (key ^ key >> np.uint64(32) ^ chunk) * np.uint64(0x9E3779B97F4A7C15)
            at += np.uint64(8)
        keys[text] = key
    return keys


def _utf8(text: object) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="replace")
    if text is None or (isinstance(text, float) and text != text):
        return b""
    raise FopuError(f"Texts must be strings, not {type(text).__name__}.")
