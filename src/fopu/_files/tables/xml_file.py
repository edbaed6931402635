"""The comments in an XML export of Disqus or WordPress. It may define no entity."""

from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat

import pyarrow as pa

from fopu._base.cells import name_key
from fopu._base.errors import FopuError
from fopu._files.tables import decoding
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, TableFile, too_long

_MOST_DEPTH = 64
# The paths of a comment's values, with the text's first. "@" marks an attribute.
_DISQUS = "message @id thread/@id parent/@id author/name createdAt isDeleted isSpam"
_WORDPRESS = "content id parent author date_gmt approved type"
_EXPORTS = {
    "/disqus/post": _DISQUS.split(),
    "/rss/channel/item/comment": [f"comment_{name}" for name in _WORDPRESS.split()],
}

_Comment = tuple[int, dict[str, str | None]]  # its line, and its values by their paths


class XmlFile(TableFile):
    def _survey(self) -> pa.Schema:
        if not (first := next(filter(None, _Parser(self).comments()), None)):
            raise FopuError(
                f"{self.name} is XML with no comments of Disqus or WordPress in it. "
                "Export the posts as CSV or JSON."
            )
        text, *others = (path.split("/")[0].lstrip("@") for path in first[0][1])
        is_named = name_key(text) in map(name_key, self.expect)
        return pa.schema(dict.fromkeys([text if is_named else "text", *others], pa.string()))

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        for some in _Parser(self).comments():
            yield self.chunk([(line, list(values.values())) for line, values in some])


class _Parser:
    def __init__(self, file: TableFile) -> None:
        self._file, self._path, self._pieces = file, "", list[str]()
        self._done: list[_Comment] = []
        self._open: _Comment | None = None
        self._root = ""  # the open comment's path
        self._held_from = 0  # the first byte that is still in memory
        self._expat = parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = lambda *_: self._refuse("it has a DOCTYPE. Remove that")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._add_text

    def comments(self) -> Iterator[list[_Comment]]:
        """Those that each block of the file completes."""
        with self._file.location.open() as file:
            while block := file.read(decoding.BLOCK_BYTES):
                # A stray blank line often comes before WordPress's declaration.
                yield self._feed(block.lstrip() if file.tell() == len(block) else block)
                if file.tell() - self._held_from > MAX_ROW_BYTES:
                    raise too_long(self._place())
        yield self._feed(b"", is_last=True)

    def _feed(self, block: bytes, is_last: bool = False) -> list[_Comment]:
        self._done = []
        try:
            self._expat.Parse(block, is_last)
        except FopuError:
            raise
        except (expat.ExpatError, ValueError, LookupError) as error:  # the last two: its encoding
            self._refuse(f"not valid XML ({error}). Mend that line, or export the file again")
        return self._done

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._path, self._pieces = f"{self._path}/{tag.rpartition(':')[2]}", []
        if self._path.count("/") > _MOST_DEPTH:
            self._refuse(f"it is nested deeper than the limit of {_MOST_DEPTH}")
        if not self._open:
            self._held_from, self._root = self._expat.CurrentByteIndex, self._path
            if paths := _EXPORTS.get(self._path):
                self._open = self._expat.CurrentLineNumber, dict.fromkeys(paths)
        for name, value in attributes.items():
            self._keep(f"{self._path}/@{name.rpartition(':')[2]}", value)

    def _add_text(self, text: str) -> None:
        if self._open:
            self._pieces.append(text)
        else:
            self._held_from = self._expat.CurrentByteIndex

    def _end(self, _: str) -> None:
        self._keep(self._path, "".join(self._pieces))
        if self._open and self._path == self._root:
            self._done.append(self._open)
            self._open = None
        self._path = self._path.rpartition("/")[0]

    def _keep(self, path: str, value: str) -> None:
        if self._open and (below := path[len(self._root) + 1 :]) in self._open[1]:
            self._open[1][below] = value

    def _place(self) -> str:
        return f"{self._file.name}, line {self._expat.CurrentLineNumber}"

    def _refuse(self, problem: str) -> NoReturn:
        raise FopuError(f"{self._place()}: {problem}.")
