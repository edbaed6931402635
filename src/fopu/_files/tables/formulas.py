"""The apostrophe that keeps a spreadsheet from running a cell of a CSV file as a formula.

A text that already starts with apostrophes gets one more, so that reading undoes writing exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^'*([\t\r]|\s*[=+\-@])"
_SIGNED_NUMBER = r"^'*[-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$"


def marked(texts: pa.Array) -> pa.Array:
    if not pc.any(is_formula := _is_formula(texts)).as_py():
        return texts
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unmarked(texts: pa.Array) -> pa.Array:
    if not pc.any(is_marked := pc.starts_with(texts, "'")).as_py():
        return texts
    is_marked = pc.and_(is_marked, _is_formula(texts))
    return pc.if_else(is_marked, pc.utf8_replace_slice(texts, 0, 1, ""), texts)


def _is_formula(texts: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _SIGNED_NUMBER)
    )
