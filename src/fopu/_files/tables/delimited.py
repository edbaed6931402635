"""CSV and its relatives.

Arrow parses the regular blocks. It would misread or refuse the others without naming a line, so
those go to the `csv` module.
"""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.csv

from fopu._base.errors import FopuError
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, Record
from fopu._files.tables.decoding import TextFile, read_block, read_line
from fopu._files.tables.dialect import lines_within_limit, sniff, with_quotes_closed
from fopu._files.tables.formulas import unmarked
from fopu._files.tables.layout import GridFile


class DelimitedFile(GridFile):
    location: TextFile

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        for table, lines in super().chunks(columns):
            yield pa.table({name: unmarked(table[name]) for name in columns}), lines

    def _sample(self) -> list[Record]:
        self._dialect, sample = sniff(self.location, self.options.separator, self.expect)
        with self.location.open() as text:  # The first record may be bad, or very long.
            return sample or self._records(read_block(text), 1, text)[0]

    def _grid(self) -> Iterator[Chunk]:
        with self.location.open() as text:
            line = self.first_line
            for _ in range(line - 1):
                read_line(text)
            while opening := read_block(text):
                block = with_quotes_closed(opening, text)
                chunk, line = self._by_arrow(block, line) or self._by_python(block, line, text)
                yield chunk

    def _by_arrow(self, block: bytes, line: int) -> tuple[Chunk, int] | None:
        bounds = self._dialect.record_bounds(block)
        # Arrow would keep the padding, and drop a byte-order mark that starts the block.
        is_plain = not (self._dialect.padded or self._dialect.escaped)
        if bounds is None or not is_plain or block.startswith(codecs.BOM_UTF8):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    column_names=self.schema.names, block_size=len(block) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._dialect.separator,
                    quote_char=self._dialect.quoted and '"',
                    newlines_in_values=True,
                ),
                pyarrow.csv.ConvertOptions(column_types=self.schema),
            )
        except pa.ArrowInvalid:
            return None
        lines = line + bounds
        return ((table, lines[:-1]), int(lines[-1])) if len(table) == len(lines) - 1 else None

    def _by_python(self, block: bytes, line: int, rest: io.BufferedReader) -> tuple[Chunk, int]:
        records, line = self._records(block, line, rest)
        return self.chunk([self._full_width(*record) for record in records]), line

    def _records(
        self, block: bytes, line: int, rest: io.BufferedReader
    ) -> tuple[list[Record], int]:
        """The records that start in the block, and the line after them."""
        lines = block.splitlines(keepends=True)
        end = line + len(lines)
        texts = map(bytes.decode, chain(lines, lines_within_limit(rest)))
        parsed = self._dialect.records(texts, line)
        records = []
        try:
            while line < end:
                record, line = next(parsed)
                records.append(record)
        except csv.Error as error:
            raise FopuError(
                f"{self.name}, line {line}: a field opens with a quote that does not close at its "
                f"end, or within the limit of {MAX_ROW_BYTES >> 20} MiB. "
                'Inside a quoted field, write each quote twice: "". '
                "In MySQL, that is ESCAPED BY '\"'."
            ) from error
        return [record for record in records if record[1]], line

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
