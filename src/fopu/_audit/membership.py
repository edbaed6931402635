"""Groups as a mask of rows for each name."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._audit.counts import check_group_count
from fopu._base.arrays import Bools


def column_groups(columns: Mapping[str, pa.Array]) -> dict[str, Bools]:
    """A group for each value, named `column=value` if there are several columns.

    The columns hold strings, and a null is in no group.
    """
    groups: dict[str, Bools] = {}
    for column, values in columns.items():
        encoded = values.dictionary_encode()
        check_group_count(len(groups) + len(encoded.dictionary), f"The column {column!r} makes")
        codes = np.asarray(pc.fill_null(encoded.indices, -1))
        prefix = f"{column}=" if len(columns) > 1 else ""
        for code, value in enumerate(encoded.dictionary.to_pylist()):
            groups[prefix + value] = codes == code
    return groups


def rows_with_a_blank(columns: Mapping[str, pa.Array]) -> int:
    blanks = [np.asarray(values.is_null()) for values in columns.values() if values.null_count]
    return int(np.any(blanks, axis=0).sum())


def named_columns(names: Sequence[str], members: Bools) -> dict[str, Bools]:
    return dict(zip(names, np.ascontiguousarray(members.T), strict=True))


def united(from_text: Mapping[str, Bools], from_columns: Mapping[str, Bools]) -> dict[str, Bools]:
    """Keep a column's value apart from a lexicon group of the same name."""
    return dict(from_text) | {
        f"{name} (column)" if name in from_text else name: members
        for name, members in from_columns.items()
    }


def with_intersections(groups: Mapping[str, Bools]) -> dict[str, Bools]:
    """Add a group `a & b` for every two groups that share a row."""
    packed = {name: np.packbits(groups[name]) for name in sorted(groups)}
    result = dict(groups)
    for first, second in combinations(packed, 2):
        if (packed[first] & packed[second]).any():
            result[f"{first} & {second}"] = groups[first] & groups[second]
            check_group_count(len(result), "The intersections make")
    return result
