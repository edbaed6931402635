"""The day of each row, as a code: days since 1970, or a stand-in for a date that is not clear yet.

Only the whole file can show whether 03/09/2024 is in March, so such dates are counted as written
and `resolved` at the end. Dates only feed a chart: one that stays unclear is left out, not guessed.
"""

import re
from collections.abc import Collection
from datetime import date
from typing import Any

import numpy as np

from fopu._base.arrays import Floats

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)")
_COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)$")
_DOTTED = re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|\d\d(?!\d))")
_YEAR_LAST = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d(?!\d))")
_UNIX_TIME = r"^(0|\d{10}(\d{3})*)(\.\d+)?$"  # in seconds, or in thousandths and finer

# Codes above this one hold the digits of a date whose year comes last.
UNREADABLE = 10**8
_EPOCH = date(1970, 1, 1)
_FIRST, _LAST = (date.min - _EPOCH).days, (date.max - _EPOCH).days


def day_codes(values: Any) -> Floats:
    """Of an Arrow array. NaN where there is no date."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        days = np.asarray(values).astype("datetime64[D]")
        numbers = days.astype(np.int64)
        codes = np.where((numbers >= _FIRST) & (numbers <= _LAST), numbers, UNREADABLE)
        return np.where(np.isnat(days), np.nan, codes)
    texts = pc.utf8_trim_whitespace(pc.cast(values, pa.string()))
    starts = pc.utf8_slice_codeunits(texts, 0, 10)
    if pc.all(pc.match_substring_regex(texts, _UNIX_TIME)).as_py():
        return np.asarray(np.asarray(pc.cast(starts, pa.float64())) // 86_400)
    encoded = starts.dictionary_encode(null_encoding="encode")
    codes = np.array([_code(text) for text in encoded.dictionary.to_pylist()], np.float64)
    return np.asarray(codes[np.asarray(encoded.indices)])


def resolved(codes: Collection[int]) -> dict[int, int]:
    """The day of each code that has one."""
    written = {
        code: (code // 10**4 - 10**4, code // 100 % 100, code % 100)
        for code in codes
        if code > UNREADABLE
    }
    readings = [
        {code: _day(year, first, second) for code, (year, first, second) in written.items()},
        {code: _day(year, second, first) for code, (year, first, second) in written.items()},
    ]
    month_first, day_first = (
        {code: day for code, day in reading.items() if day != UNREADABLE} for reading in readings
    )
    days = {code: code for code in codes if code < UNREADABLE}
    years, firsts = ({each[at] for each in written.values()} for at in (0, 1))
    if len(years) > 3 * len(firsts):  # as in 25/01/31, where the year comes first after all
        return days
    if month_first.keys() > day_first.keys() or month_first == day_first:
        return days | month_first
    return days | day_first if day_first.keys() > month_first.keys() else days


def _code(text: str | None) -> float:
    if not text:
        return np.nan
    if found := _YEAR_FIRST.match(text) or _COMPACT.match(text) or _DOTTED.match(text):
        return _day(_year(found["year"]), int(found["month"]), int(found["day"]))
    if found := _YEAR_LAST.match(text):
        return UNREADABLE + 10**4 * _year(found[3]) + 100 * int(found[1]) + int(found[2])
    return UNREADABLE


def _year(digits: str) -> int:
    """Two digits are a year from 1969 to 2068, as POSIX has it."""
    return int(digits) if len(digits) == 4 else 1969 + (int(digits) - 69) % 100


def _day(year: int, month: int, day: int) -> int:
    try:
        return (date(year, month, day) - _EPOCH).days
    except ValueError:
        return UNREADABLE
