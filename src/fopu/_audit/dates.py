"""The day of each row. Dates only feed a chart, so one that is unclear is left out, not guessed."""

import re
import warnings
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fopu._base.errors import FopuWarning

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)")
_COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)$")
_DOTTED = re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})")
_UNIX_TIME = r"^\d{10}(\d{3})*(\.\d+)?$"  # in seconds, or in thousandths and finer
_MISSING = np.datetime64("NaT", "D")


def to_days(values: pa.Array) -> NDArray[np.datetime64]:
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return np.asarray(values).astype("datetime64[D]")
    texts = pc.utf8_trim_whitespace(pc.cast(values, pa.string()))
    starts = pc.utf8_slice_codeunits(texts, 0, 10)
    if pc.all(pc.match_substring_regex(texts, _UNIX_TIME)).as_py():
        seconds = np.asarray(pc.cast(starts, pa.float64()))
        return seconds.astype("datetime64[s]").astype("datetime64[D]")
    encoded = starts.dictionary_encode(null_encoding="encode")
    days = np.array([_day(text) for text in encoded.dictionary.to_pylist()], "datetime64[D]")
    return np.asarray(days[np.asarray(encoded.indices)])


def _day(text: str | None) -> np.datetime64:
    if not text:
        return _MISSING
    if found := _YEAR_FIRST.match(text) or _COMPACT.match(text) or _DOTTED.match(text):
        try:
            return np.datetime64(date(int(found["year"]), int(found["month"]), int(found["day"])))
        except ValueError:
            pass
    warnings.warn(
        "Some dates are not written like 2024-01-31, so their rows are left out of the timeline.",
        FopuWarning,
        stacklevel=2,
    )
    return _MISSING
