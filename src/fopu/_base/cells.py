"""What one cell means. A column's distinct values are read once each, never row by row."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

# What programs write for a missing value. "None" and "NA" may be names: a religion and a region.
_MISSING = {"", "nan", "null", "<na>", "#n/a", "\\n"}
_BLANKS = _MISSING | {"-", "na", "n/a", "none"}
# With the words that spreadsheets in other languages write for TRUE and FALSE.
_YES = {"true", "t", "yes", "y", "x", "✓", "✔", "ja", "oui", "si", "sí", "sim"}
_YES |= {"wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"}
_NO = {"false", "f", "no", "n", "nein", "non", "não", "nee"}
_NO |= {"falsch", "faux", "falso", "onwaar"}
_UPHELD = {"upheld", "uphold", "agreed", "agree", "confirmed", "valid", "actioned", "removed"}
_DISMISSED = {"dismissed", "dismiss", "disagreed", "disagree", "declined", "invalid", "kept"}
_UNDECIDED = {"ignored", "ignore", "deferred", "defer", "pending", "open", "skipped", "unreviewed"}

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))(e[-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([, ']\d{3})+")
# `12e34` is left out: it is a fine id in hexadecimal.
_FLOAT_ID = re.compile(r"-?(\d+\.0+|\d([.,]\d+e\+?|e\+)\d{1,3})", re.IGNORECASE | re.ASCII)


def plain(cell: str | None) -> str:
    """Without the differences that mean nothing: case, width, spaces and the shape of a minus."""
    return unicodedata.normalize("NFKC", cell or "").strip().casefold().replace("\u2212", "-")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Columns' names match whatever their letter case and however their words are parted."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def is_blank(cell: str | None) -> bool:
    return plain(cell) in _BLANKS


def group(cell: str | None) -> str | None:
    """A group's name, the same in every format, or None for no group."""
    name = unicodedata.normalize("NFKC", cell or "").strip()
    if name.lower() in _MISSING:
        return None
    if name.lower() in ("true", "false"):
        return name.lower()
    return name.partition(".")[0] if re.fullmatch(r"-?\d+\.0+", name) else name


def identifier(cell: str | None) -> str | None:
    """An id in its one spelling, "" for a blank, or None if it may have lost digits."""
    text = (cell or "").strip()
    if not _FLOAT_ID.fullmatch(text):
        return "" if text.lower() in _MISSING else text
    value = Decimal(text.replace(",", "."))
    # With a positive exponent, as in 1.23457E+11, the last digits are not written down.
    is_exact = int(value.as_tuple().exponent) <= 0 and value == int(value) and abs(value) < 2**53
    return str(int(value)) if is_exact else None


def number(cell: str | None) -> float | None:
    """NaN for a blank; None for what is not a number, or is `1,234`, which could be two."""
    text = plain(cell)
    if text in _BLANKS:
        return math.nan
    if text.endswith("%"):
        percent = number(text[:-1]) if text[:-1].strip()[-1:].isdecimal() else None
        return None if percent is None else percent / 100
    if _NUMBER.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text):
        value = float(text.replace(",", "."))
        return value if math.isfinite(value) else None
    return None


def count(cell: str | None) -> float | None:
    """A yes as 1, a no as 0, a whole number from -1 up, or NaN for a blank."""
    text = plain(cell)
    if text in _YES or text == "reported":
        return 1.0
    if text in _NO or text in ("unreported", "not reported"):
        return 0.0
    value = number(re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text)
    if value is None or math.isnan(value):
        return value
    return value if value.is_integer() and value >= -1 and not text.endswith("%") else None


def boolean(cell: str | None) -> float | None:
    """1 for a yes, 0 for a no or a blank."""
    text = plain(cell)
    if text in _YES or number(text) == 1:
        return 1.0
    return 0.0 if text in _NO or text in _BLANKS or number(text) == 0 else None


def verdict(cell: str | None) -> float | None:
    """1 for upheld, 0 for dismissed, NaN for no verdict.

    "Approved" and "rejected" are refused: some forums say them of the report, others of the post.
    """
    text = plain(cell)
    if text in _UNDECIDED or text in _BLANKS:
        return math.nan
    if text in _UPHELD:
        return 1.0
    if text in _DISMISSED or number(text) == -1:
        return 0.0
    return None if text == "x" else boolean(text)  # A cross may mean "wrong" or "ticked".
