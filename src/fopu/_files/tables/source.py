"""The user's files, in order, as one table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Self, TypeAlias

import pyarrow as pa

from fopu._base.cells import name_key
from fopu._base.errors import FopuError
from fopu._files.tables.base import HOLDS_JSON, ReadOptions, TableFile, listed
from fopu._files.tables.batch import Batch
from fopu._files.tables.batching import Part, Selection, batches_of
from fopu._files.tables.formats import open_file
from fopu._files.tables.locations import locate

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Source:
    """Files, folders, patterns, URLs or `-`. The rows can be read any number of times.

    Columns are matched by name across the files. `expect` holds the names that will be asked for,
    which help to find the header, the separator and the sheet. Its first name is the text's. A
    dotted name in it, such as `object.content`, makes a column of that nested value.
    """

    def __init__(
        self, paths: Paths, options: ReadOptions | None = None, expect: Sequence[str] = ()
    ) -> None:
        arguments = [paths] if isinstance(paths, str | os.PathLike) else paths
        with ExitStack() as self._cleanup:
            self.files = [
                open_file(location, options or ReadOptions(), expect)
                for argument in arguments
                for location in locate(os.fspath(argument), self._cleanup)
            ]
            self._cleanup = self._cleanup.pop_all()
        self.schema, self._own_names = _united(self.files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def rows(self) -> int | None:
        """The number of rows, where the files tell it without being read."""
        counts = [file.rows for file in self.files if file.rows is not None]
        return sum(counts) if len(counts) == len(self.files) else None

    def find(self, wanted: str, flag: str | None = None) -> str:
        """The name of a column that every file has. `flag` is the option that names another."""
        name = self.find_optional(wanted)
        for file, own_names in zip(self.files, self._own_names, strict=True):
            if name not in own_names:
                fix = f" Name the right one with {flag}." if flag else ""
                columns = listed(file.schema.names, at_most=30)
                if all(each.isdecimal() for each in file.schema.names):
                    columns += " (it seems to have no header, so they go by position)"
                raise FopuError(f"{file.name} has no column {wanted!r}. It has {columns}.{fix}")
        return str(name)

    def find_optional(self, wanted: str) -> str | None:
        """The name of a column that some file has, in any letter case or by its position."""
        names: list[str] = self.schema.names
        alike = [name for name in names if name_key(name) == name_key(wanted)]
        matches = [wanted] if wanted in names else alike
        if len(matches) == 1 and f"{matches[0]} (2)" in names:
            matches.append(matches[0])
        if len(matches) > 1:
            raise FopuError(f"{wanted!r} could mean any of {listed(matches)}. Rename all but one.")
        if not matches and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        return matches[0] if matches else None

    def selections(self, columns: Sequence[str] | None = None) -> Iterator[Part]:
        """The rows in order, for workers to read."""
        names = self.schema.names if columns is None else dict.fromkeys(columns)
        schema = pa.schema(map(self.schema.field, names))
        for number, file in enumerate(self.files):
            yield Selection(file, number, schema, self._own_names[number])

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """No batch spans two files. A column that a file lacks is null in its rows."""
        return batches_of(self.selections(columns))


def read_table(path: Paths, expect: Sequence[str] = ()) -> pa.Table:
    """A whole file in memory. The cells of CSV and xlsx files are strings."""
    with Source(path, expect=expect) as source:
        tables = [batch.table for batch in source.batches()]
        return pa.concat_tables([source.schema.empty_table(), *tables])


def _united(files: Sequence[TableFile]) -> tuple[pa.Schema, list[dict[str, str]]]:
    """Every file's columns under their first spelling, and each file's own names for them."""
    fields: dict[str, pa.Field] = {}
    spellings: dict[str, str] = {}
    all_own_names = []
    for file in files:
        own_names: dict[str, str] = {}
        present = set(file.schema.names)
        for field in file.schema:
            first = spellings.setdefault(name_key(field.name), field.name)
            is_taken = field.name in fields or first in present or first in own_names
            name = field.name if is_taken else first
            own_names[name] = field.name
            fields[name] = _common(fields.get(name, field), field).with_name(name)
        all_own_names.append(own_names)
    return pa.schema(fields.values()), all_own_names


def _common(one: pa.Field, other: pa.Field) -> pa.Field:
    """A type that holds both, without dictionaries, whose codes differ from batch to batch."""
    types = {it.value_type if pa.types.is_dictionary(it) else it for it in (one.type, other.type)}
    types = types - {pa.null()} or types
    # Few of Arrow's functions take views.
    type_ = types.pop() if len(types) == 1 and pa.string_view() not in types else pa.string()
    if HOLDS_JSON in (one.metadata, other.metadata):
        return pa.field(one.name, pa.string(), metadata=HOLDS_JSON)
    return pa.field(one.name, type_)
