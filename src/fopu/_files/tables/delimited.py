"""CSV and its relatives. Every cell is read as text, so that `007` and `NA` stay as written."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fopu._base.errors import FopuError
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, ReadOptions, too_long
from fopu._files.tables.decoding import utf8_blocks
from fopu._files.tables.dialect import Opening, find_dialect, has_literal_quotes
from fopu._files.tables.layout import Record, find_layout
from fopu._files.tables.locations import Location
from fopu._files.tables.records import RecordParser, regular_stretch


class DelimitedFile:
    unit = "line"
    rows: int | None = None

    def __init__(self, location: Location, options: ReadOptions, expect: Sequence[str]) -> None:
        self.name = location.name
        self._location = location
        self._encoding = options.encoding
        opening = Opening(self._blocks(), self.name)
        self._dialect = find_dialect(opening, options.separator, location.suffix, expect)
        if self._dialect.separator == "\t" and has_literal_quotes(self._blocks(), self.name):
            self._dialect = replace(self._dialect, quoted=False)
        sample = opening.records(self._dialect)
        if not sample:  # Perhaps because the first record is bad.
            self._records(RecordParser(opening.content, self._dialect, 1, is_last=True))
        self._layout = find_layout(sample, expect, options.header, self.name)
        self.schema = self._layout.schema

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        pending, line = b"", 1
        for block in chain(self._blocks(), [None]):
            pending += block or b""
            is_last = block is None
            if line < self._layout.first_line:
                pending, line = self._skip_heading(pending, line, is_last)
            if line >= self._layout.first_line:
                parsed = self._parse_regular(pending, line, is_last)
                (table, lines), size, line = parsed or self._parse_any(pending, line, is_last)
                pending = pending[size:]
                table, lines = self._layout.data_rows(table, lines)
                table = table.select(columns)
                if self._dialect.padded:
                    table = pa.table([pc.utf8_ltrim(each, " ") for each in table.columns], columns)
                yield table, lines
            if len(pending) > MAX_ROW_BYTES:
                raise too_long(f"{self.name}, line {line} (is a quote left open?)")

    def _blocks(self) -> Iterator[bytes]:
        return utf8_blocks(self._location, self._encoding)

    def _skip_heading(self, block: bytes, line: int, is_last: bool) -> tuple[bytes, int]:
        parser = RecordParser(block, self._dialect, line, is_last)
        for _ in parser:
            if parser.line >= self._layout.first_line:
                break
        if self._layout.header is None and parser.line > self._layout.first_line:
            # Empty lines led straight into the first row, which must be kept.
            lines = block.splitlines(keepends=True)[self._layout.first_line - line :]
            return b"".join(lines), self._layout.first_line
        return block[parser.size :], parser.line

    def _parse_regular(
        self, block: bytes, line: int, is_last: bool
    ) -> tuple[Chunk, int, int] | None:
        """The rows, the bytes they took and the next line; None if Arrow cannot be trusted here."""
        stretch = regular_stretch(block, self._dialect, is_last)
        # Arrow would drop a byte-order mark that starts the block.
        if stretch is None or block.startswith(codecs.BOM_UTF8):
            return None
        table = self.schema.empty_table()
        if len(stretch.starts):
            try:
                table = self._read_with_arrow(memoryview(block)[: stretch.size])
            except pa.ArrowInvalid:
                return None
        if len(table) != len(stretch.starts):
            return None
        return (table, line + stretch.starts), stretch.size, line + stretch.lines

    def _read_with_arrow(self, records: memoryview) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(records),
            pyarrow.csv.ReadOptions(
                column_names=self.schema.names, block_size=len(records) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.separator,
                quote_char=self._dialect.quoted and '"',
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(column_types=self.schema, check_utf8=False),
        )

    def _parse_any(self, block: bytes, line: int, is_last: bool) -> tuple[Chunk, int, int]:
        parser = RecordParser(block, self._dialect, line, is_last)
        records = [self._full_width(*record) for record in self._records(parser)]
        return self._layout.chunk(records), parser.size, parser.line

    def _records(self, parser: RecordParser) -> list[Record]:
        try:
            return list(parser)
        except csv.Error as error:
            raise FopuError(
                f"{self.name}, line {parser.line}: a field opens with a quote that does not close "
                'at its end. Inside a quoted field, write each quote twice: "".'
            ) from error

    def _full_width(self, line: int, cells: list[str]) -> Record:
        width = len(self.schema)
        if not "".join(cells).strip():
            return line, [""] * width
        if len(cells) < width or "".join(cells[width:]).strip():
            raise FopuError(
                f"{self.name}, line {line} has {len(cells)} field{'s' * (len(cells) > 1)}, but the "
                f"table has {width}. A text that holds {self._dialect.separator!r} or a line break "
                "needs quotes around it, and an empty cell still needs its separator."
            )
        return line, cells[:width]
