"""Statements on thousands of values, for which SQLAlchemy takes longer than the database does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler


class _Unnested(sa.FunctionElement[Any]):
    inherit_cache = True


@compiles(_Unnested, "sqlite")
def _from_json(element: _Unnested, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT value FROM json_each({compiler.process(element.clauses, **options)}))"


@compiles(_Unnested, "postgresql")
def _from_array(element: _Unnested, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT unnest({compiler.process(element.clauses, **options)}))"


def among(column: sa.ColumnElement[Any], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """As `in_`, for any number of values: they are sent as one."""
    listing = sa.JSON().with_variant(sa.ARRAY(column.type), "postgresql")
    return column.bool_op("IN")(_Unnested(sa.literal(list(values), listing)))


def insert(
    connection: sa.Connection, table: sa.Table, columns: Mapping[str, Sequence[Any]]
) -> None:
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    names, marks = ", ".join(f'"{name}"' for name in columns), ", ".join([mark] * len(columns))
    values = [
        [to_json(it).decode() for it in each] if isinstance(table.c[name].type, sa.JSON) else each
        for name, each in columns.items()
    ]
    if rows := list(zip(*values, strict=True)):
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)
