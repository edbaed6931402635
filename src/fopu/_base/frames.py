"""Users' columns and tables, from whichever library."""

from collections.abc import Mapping
from typing import Any


def cells_of(column: Any) -> Any:
    """Its values as Python has them. What pandas or Arrow calls missing is None."""
    if hasattr(column, "isna"):
        return column.astype(object).where(~column.isna(), None)
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def columns_of(table: Any) -> Mapping[Any, Any]:
    """A frame's or a mapping's columns by their names. Anything else has none."""
    if isinstance(table, Mapping):
        return table
    names = getattr(table, "column_names", getattr(table, "columns", ()))
    return {name: table[name] for name in names}
