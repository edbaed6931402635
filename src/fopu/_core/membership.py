"""Which rows belong to which groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._base.frames import cells_of, columns_of

MOST_GROUPS = 256


@dataclass(frozen=True, slots=True)
class Membership:
    """A row may be in any number of groups, or in none."""

    names: tuple[str, ...]
    members: Bools  # (row, group)

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls((), np.zeros((rows, 0), np.bool_))

    @classmethod
    def of_columns(cls, columns: Any, rows: int) -> "Membership":
        """A group for each value of a column, or of several: a mapping, a frame or a 2-D array.

        With several columns a group is named `column=value`. A missing value is in no group.
        """
        if isinstance(columns, Membership):
            return columns
        joined: Membership = cls.none(rows)
        named = _named_columns(columns)
        for column, values in named.items():
            if len(values) != rows:
                raise FopuError(f"There are {rows} rows but {len(values)} group values.")
            joined += _of_values(values, prefix=f"{column}=" if len(named) > 1 else "")
        return joined

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        return type(self)(self.names, self.members[rows])

    def __add__(self, other: "Membership") -> "Membership":
        """A column's value is kept apart from a lexicon's group of the same name."""
        names = (f"{name} (column)" if name in self.names else name for name in other.names)
        return Membership((*self.names, *names), np.hstack([self.members, other.members]))


def check_group_count(count: int) -> None:
    if count > MOST_GROUPS:
        raise FopuError(
            f"There are over {MOST_GROUPS} groups. A group column holds a few shared values, "
            "not one for each row or person."
        )


def _named_columns(columns: Any) -> Mapping[Any, Any]:
    if columns is None:
        return {}
    if (named := columns_of(columns)) or isinstance(columns, Mapping):
        return named
    if hasattr(columns, "to_pylist") or len(getattr(columns, "shape", ())) == 1:
        return {"": columns}
    table = np.asarray(columns, dtype=object)
    if table.ndim not in (1, 2):
        raise FopuError("Groups are a value for each row, or several columns of them.")
    return dict(enumerate(table.T)) if table.ndim == 2 else {"": table}


def _of_values(values: Any, prefix: str) -> Membership:
    listed = list(cells_of(values))
    numbers: dict[Any, int] = {}
    codes = np.array([numbers.setdefault(v if _present(v) else None, len(numbers)) for v in listed])
    check_group_count(len(numbers) - (None in numbers))
    members: dict[str, Bools] = {}
    for value, number in numbers.items():
        if value is not None:
            # A column of integers turns to floats as soon as one is missing.
            whole = isinstance(value, float) and value.is_integer()
            name = prefix + str(int(value) if whole else value).strip()
            members[name] = members.get(name, False) | (codes == number)
    names = tuple(sorted(members))
    columns = np.array([members[name] for name in names], np.bool_)
    return Membership(names, columns.reshape(len(names), len(listed)).T)


def _present(value: Any) -> bool:
    try:
        return value is not None and bool(value == value) and value != ""
    except TypeError:  # pandas' NA has no truth value
        return False
