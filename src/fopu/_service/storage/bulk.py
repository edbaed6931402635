"""Statements on thousands of values, for which SQLAlchemy takes longer than the database does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler


class _Among(sa.FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _written(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY({values})"


def among(column: sa.ColumnElement[Any], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """As `in_`, for any number of values: they are sent as one."""
    listing = sa.JSON().with_variant(sa.ARRAY(column.type), "postgresql")
    return _Among(column, sa.literal(list(values), listing)).as_comparison(1, 2)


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
