"""What one cell means. A column's distinct values are read once each, never row by row."""

import math
import re
import unicodedata

_BLANKS = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
# With the words that spreadsheets in other languages write for TRUE and FALSE.
_YES = {"true", "t", "yes", "y", "x", "✓", "✔", "ja", "oui", "si", "sí", "sim"}
_YES |= {"wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"}
_NO = {"false", "f", "no", "n", "nein", "non", "não", "nee"}
_NO |= {"falsch", "faux", "falso", "onwaar"}
_VERDICTS = {"upheld": 1.0, "uphold": 1.0, "dismissed": 0.0, "dismiss": 0.0}

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))(e[-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([, ']\d{3})+")


def plain(cell: str | None) -> str:
    """Without the differences that mean nothing: case, width, spaces and the shape of a minus."""
    return unicodedata.normalize("NFKC", cell or "").strip().casefold().replace("\u2212", "-")


def is_blank(cell: str | None) -> bool:
    return plain(cell) in _BLANKS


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


def verdict(cell: str | None) -> float | None:
    """1 for upheld, 0 for dismissed, NaN for no verdict."""
    if plain(cell) in _VERDICTS:
        return _VERDICTS[plain(cell)]
    # A cross may mean either "wrong" or "ticked", and "reported" is no verdict.
    value = None if plain(cell) == "x" or "reported" in plain(cell) else count(cell)
    if value is None or math.isnan(value):
        return value
    return max(value, 0.0) if value <= 1 else None
