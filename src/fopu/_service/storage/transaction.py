"""A connection in a transaction, with the statements that are made again and again."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from fopu._service.storage.schema import posts, progress

Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"
Condition: TypeAlias = sa.ColumnElement[bool]
_Column: TypeAlias = sa.ColumnElement[Any]

_PROGRESS = progress.select()


class Transaction(sa.Connection):
    actor: str | None = None  # in whose name it writes, if not the platform's or the learner's

    @property
    def progress(self) -> Row:
        return self.execute(_PROGRESS).one()

    def set_progress(self, **values: object) -> None:
        self.update(progress, **values)

    def rows(self, listing: Select) -> Sequence[Row]:
        return self.execute(listing).all()

    def find(self, column: _Column, *chosen: Condition) -> Sequence[Any]:
        return self.scalars(sa.select(column).where(*chosen)).all()

    def mapping(self, key: _Column, value: _Column, *chosen: Condition) -> dict[Any, Any]:
        return dict(self.execute(sa.select(key, value).where(*chosen)).all())

    def texts(self, key: _Column, *chosen: Condition) -> dict[Any, str]:
        """Those of the chosen posts that are not erased, oldest first."""
        stored = sa.select(key, posts.c.text).where(posts.c.text.is_not(None), *chosen)
        return {post: text.decode() for post, text in self.rows(stored.order_by(posts.c.key))}

    def last(self, key: _Column, *chosen: Condition) -> int:
        """The highest key, or 0."""
        return self.scalar(sa.select(key).where(*chosen).order_by(key.desc()).limit(1)) or 0

    def insert(self, table: sa.Table, *rows: Mapping[str, Any]) -> None:
        if rows:
            self.execute(table.insert(), rows)

    def insert_columns(self, table: sa.Table, columns: Mapping[str, Sequence[Any]]) -> None:
        """For thousands of rows, on which SQLAlchemy would take longer than the database does."""
        filled = {name: each for name, each in columns.items() if each.count(None) < len(each)}
        for name in [name for name in filled if isinstance(table.c[name].type, sa.JSON)]:
            filled[name] = [to_json(value).decode() for value in filled[name]]
        mark = "?" if self.dialect.paramstyle == "qmark" else "%s"
        names, marks = ", ".join(f'"{name}"' for name in filled), ", ".join([mark] * len(filled))
        if rows := list(zip(*filled.values(), strict=True)):
            self.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)

    def update(self, table: sa.Table, *chosen: Condition, **values: object) -> int:
        return self.execute(table.update().where(*chosen).values(values)).rowcount

    def update_each(
        self, key: sa.Column[Any], changes: Mapping[Any, dict[str, Any]], *chosen: Condition
    ) -> None:
        """Give the row of each key its own values."""
        if rows := [{"which": which, **values} for which, values in changes.items()]:
            self.execute(key.table.update().where(key == sa.bindparam("which"), *chosen), rows)

    def delete(self, table: sa.Table, *chosen: Condition) -> int:
        return self.execute(table.delete().where(*chosen)).rowcount


def among(column: _Column, values: Iterable[object]) -> Condition:
    """As `in_`, for any number of values: they are sent as one."""
    listing = sa.JSON().with_variant(sa.ARRAY(column.type), "postgresql")
    return _Among(column, sa.literal(list(values), listing)).as_comparison(1, 2)


class _Among(sa.FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _written(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY({values})"
