"""The comments in an XML export of Disqus or WordPress. It may define no entity."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from fopu._base.cells import name_key
from fopu._base.errors import FopuError
from fopu._files.tables import decoding
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, too_long
from fopu._files.tables.locations import Location

_MOST_DEPTH = 64


class _Export(NamedTuple):
    row: tuple[str, ...]  # the path of each comment's element
    columns: dict[str, str]  # by their paths below that, with the text's first


_DISQUS = _Export(
    ("disqus", "post"),
    {"message": "message", "@id": "id", "thread/@id": "thread", "parent/@id": "parent"}
    | {"author/name": "author"}
    | {name: name for name in ("createdAt", "isDeleted", "isSpam")},
)
_WORDPRESS = _Export(
    ("rss", "channel", "item", "comment"),
    {
        f"comment_{name}": f"comment_{name}"
        for name in ("content", "id", "parent", "author", "date_gmt", "approved", "type")
    },
)


class XmlFile:
    unit = "line"
    rows: int | None = None

    def __init__(self, location: Location, expect: Sequence[str]) -> None:
        self.name, self._location = location.name, location
        first = next(self._readings(), None)
        if first is None:
            raise FopuError(
                f"{self.name} is XML with no comments of Disqus or WordPress in it. "
                "Export the posts as CSV or JSON."
            )
        text, *others = first.export.columns.values()
        is_named = name_key(text) in map(name_key, expect)
        self.schema = pa.schema(dict.fromkeys([text if is_named else "text", *others], pa.string()))

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        for reading in self._readings():
            lines, rows = zip(*reading.done, strict=True)
            cells = [[row.get(path) for row in rows] for path in reading.export.columns]
            yield pa.table(cells, schema=self.schema), np.array(lines, np.int64)

    def _readings(self) -> Iterator["_Reading"]:
        """The same reading again and again, each time with more comments `done`."""
        reading = _Reading(self.name)
        with self._location.open() as file:
            # A stray blank line often comes before WordPress's declaration.
            block = file.read(decoding.BLOCK_BYTES).lstrip()
            while reading.feed(block):
                if reading.done:
                    yield reading
                    reading.done = []
                block = file.read(decoding.BLOCK_BYTES)


class _Reading:
    def __init__(self, name: str) -> None:
        self.export = _DISQUS
        self.done: list[tuple[int, dict[str, str]]] = []  # each comment's line and cells
        self._name, self._path = name, list[str]()
        self._cells: dict[str, str] | None = None  # of the comment that is open
        self._pieces: list[str] = []
        self._fed = self._mark = self._line = 0  # `_mark` is the first byte that is still held
        self._parser = parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = lambda *_: self._refuse("it has a DOCTYPE. Remove that")
        parser.StartElementHandler, parser.EndElementHandler = self._open, self._close
        parser.CharacterDataHandler = self._add_text

    def feed(self, block: bytes) -> bool:
        """False once the file has ended, which an empty block stands for."""
        try:
            self._parser.Parse(block, not block)
        except (expat.ExpatError, ValueError, LookupError) as error:  # the last two: its encoding
            self._refuse(f"not valid XML ({error}). Mend that line, or export the file again")
        self._fed += len(block)
        if self._fed - self._mark > MAX_ROW_BYTES:
            raise too_long(f"{self._name}, line {self._parser.CurrentLineNumber}")
        return bool(block)

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self._path.append(tag.rpartition(":")[2])
        if len(self._path) == 1:
            self.export = _WORDPRESS if tag == "rss" else _DISQUS
        elif len(self._path) > _MOST_DEPTH:
            self._refuse(f"it is nested deeper than the limit of {_MOST_DEPTH}")
        if self._cells is None:
            self._mark = self._parser.CurrentByteIndex
            if tuple(self._path) == self.export.row:
                self._cells, self._line = {}, self._parser.CurrentLineNumber
        self._pieces = []
        for name, value in attributes.items():
            self._keep(value, f"@{name.rpartition(':')[2]}")

    def _add_text(self, text: str) -> None:
        if self._cells is None:
            self._mark = self._parser.CurrentByteIndex
        else:
            self._pieces.append(text)

    def _close(self, _: str) -> None:
        self._keep("".join(self._pieces))
        if self._cells is not None and len(self._path) == len(self.export.row):
            self.done.append((self._line, self._cells))
            self._cells = None
        self._path.pop()

    def _keep(self, value: str, *below: str) -> None:
        if self._cells is not None:
            path = "/".join([*self._path[len(self.export.row) :], *below])
            if path in self.export.columns:
                self._cells[path] = value

    def _refuse(self, problem: str) -> NoReturn:
        raise FopuError(f"{self._name}, line {self._parser.CurrentLineNumber}: {problem}.")
