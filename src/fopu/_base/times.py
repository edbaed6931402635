"""Times as exports and databases print them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime

from fopu._base import cells
from fopu._base.errors import warn

_NAME_AFTER_OFFSET = re.compile(r"(?<=[+-]\d{4}) [A-Z]{2,5}$")  # as Go prints a zone
# With its year first, or its month in letters, a date cannot be read in two ways.
_YEAR_FIRST_OR_MONTH_NAMED = re.compile(r"\d{4}[-/.]|(?=.*\d{4})[^:]*[A-Za-z]{3}")
_DAY_FIRST = re.compile(r"\d\d?\.\d\d?\.\d{4}")


def seconds(cell: str | None) -> float | None:
    """Since 1970, or the number itself. NaN for a blank, and None for an unclear time.

    A time that names no zone is in UTC.
    """
    text = _NAME_AFTER_OFFSET.sub("", (cell or "").strip())
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return _since_1970(datetime.fromisoformat(text))
    if cells.is_blank(text) or text == "NaT":
        return math.nan
    day_first = bool(_DAY_FIRST.match(text))
    if len(text) < 100 and (day_first or _YEAR_FIRST_OR_MONTH_NAMED.match(text)):
        from dateutil.parser import parse

        with suppress(ValueError, ArithmeticError):
            return _since_1970(parse(text, dayfirst=day_first, tzinfos=_offset))
    return None


def warn_of_unclear(time: object) -> None:
    warn(
        f"A report's time of {str(time)[:40]!r} is unclear, so the reports are taken in the "
        "order of their rows. Write times with the year first, as in 2024-05-01 10:00."
    )


def _offset(_name: str | None, offset: int | None) -> int:
    """A zone's short name, such as CST, may mean several. Within one table that moves all alike."""
    return offset or 0


def _since_1970(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
