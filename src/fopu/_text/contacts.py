"""Where a post sends its reader: links, handles and phone numbers, as features of their own.

Spam changes its words and keeps these. Model files depend on them: a change needs a new edition.
"""

import re
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Keys, Vectors
from fopu._base.jit import kernel
from fopu._text import Texts
from fopu._text.tokens import LINK

# A few reports are enough to learn a whole address. What it shares with other links is worth far
# less, or those reports would condemn every link to a large host.
_WHOLE, _SHARED = 1.0, 0.2
# A whole contact has this many, so that sharing one with another contact matters little.
_COLUMNS = 8
_MOST_IN_A_POST = 16
_LONGEST = 400
_FEWEST_DIGITS = 7
_NATIONAL_DIGITS = 9  # the last ones, which are the same with and without a country's code

_CONTACT = re.compile(
    r"(?<![\w.+-])(?P<handle>[\w.+-]*+@\w[\w.@:-]+\w)"
    rf"|(?<![\w.-])(?P<marked>{LINK}|https?://)?(?:www\.)?(?P<host>[a-z0-9-]++(?:\.[a-z0-9-]++)++)"
    r"(?::\d+)?(?P<path>/[^?#]*+)?(?:\?(?P<query>[^#]*+))?"
)
_TRACKER = re.compile(r"(?:utm_\w+|ref\w*|aff\w*|\w+clid|igsh\w*|si|s|t|feature)=")
_DATE_OR_IP = re.compile(
    r"(?:19|20)\d\d\D+\d\d?\D+\d\d?(?: \d\d?)?|(?:\d\d?\D+){2}(?:19|20)\d\d(?: \d\d?)?"
    r"|(?:(?:1\d|20)\d\d\D*){2,}|(?:\d{1,3}\.){3}\d{1,3}"
)
_RESERVED = ("example", "test", "invalid")

_BLANK, _OTHER, _SPACER, _SMALL, _CAPITAL, _DOT, _AT, _DIGIT = range(8)
_KINDS = np.full(256, _OTHER, np.uint8)
_KINDS[:33], _KINDS[list(b"-()")], _KINDS[ord(".")], _KINDS[ord("@")] = _BLANK, _SPACER, _DOT, _AT
_KINDS[97:123], _KINDS[65:91], _KINDS[48:58] = _SMALL, _CAPITAL, _DIGIT


class Contacts(NamedTuple):
    rows: NDArray[np.int64]  # of each feature's text, in rising order
    keys: Keys
    values: Vectors


NO_CONTACTS = Contacts(np.zeros(0, np.int64), np.zeros(0, np.uint64), np.zeros(0, np.float32))


def contacts_in(texts: Texts) -> Contacts:
    """`texts` are visible ones, whose markup is gone."""
    found: list[tuple[int, int, float]] = []
    for row, start, end in _stretches(texts.offsets, texts.utf8, _KINDS).tolist():
        found += [(row, *each) for each in _features(texts.utf8[start:end].tobytes())]
    if not found:
        return NO_CONTACTS
    rows, keys, values = zip(*found, strict=True)
    return Contacts(np.array(rows), np.array(keys, np.uint64), np.array(values, np.float32))


def names_in(stretch: str) -> Iterator[tuple[str, float]]:
    """Each feature's name and value."""
    if not stretch.strip("0123456789 .-()"):
        if not _DATE_OR_IP.fullmatch(stretch):
            yield re.sub(r"\D", "", stretch)[-_NATIONAL_DIGITS:], _WHOLE
        return
    for found in _CONTACT.finditer(stretch.lower().rstrip(".,;:!?)]>\"'*")):
        if found["handle"]:
            yield found["handle"], _WHOLE
            continue
        host, path = found["host"], (found["path"] or "").rstrip("/")
        if not (found["marked"] or _is_top_level(host.rpartition(".")[2])):
            continue  # such as "notes.txt"
        asked = [it for it in (found["query"] or "").split("&") if it and not _TRACKER.match(it)]
        whole = f"{host}{path}?{'&'.join(asked)}".rstrip("?")
        domain = _suffixes().privatesuffix(host, accept_unknown=True) or host
        yield whole, _WHOLE
        yield f"*.{domain}", _SHARED
        yield f"{host}/*", _SHARED
        yield f"{host}{'/'.join(path.split('/')[:2])}/*", _SHARED


@lru_cache(1 << 14)
def _features(stretch: bytes) -> tuple[tuple[int, float], ...]:
    names = names_in(stretch.decode(errors="ignore"))
    return tuple(
        (zlib.crc32(name.encode()) | copy << 32, value)
        for name, value in names
        for copy in range(_COLUMNS if value == _WHOLE else 1)
    )


@lru_cache(1 << 12)
def _is_top_level(label: str) -> bool:
    return label in _RESERVED or _suffixes().publicsuffix(f"a.{label}") is not None


@cache
def _suffixes() -> Any:
    """The list that comes with the package. Nothing is fetched."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False)


@kernel
def _stretches(
    offsets: NDArray[np.int64], utf8: NDArray[np.uint8], kinds: NDArray[np.uint8]
) -> NDArray[np.int64]:
    """The row, start and end of whatever may hold a contact, so that Python sees little else."""
    found, count = np.empty((_MOST_IN_A_POST * (len(offsets) - 1), 3), np.int64), 0
    for row in range(len(offsets) - 1):
        first, stop, full = offsets[row], offsets[row + 1], count + _MOST_IN_A_POST
        at = first
        while count < full:
            while at < stop - 2 and kinds[utf8[np.uint64(at)]] < _DOT:
                at += 1
            if at >= stop - 2:
                break
            kind, start, end = kinds[utf8[at]], at, at + 1
            next_, after = kinds[utf8[at + 1]], kinds[utf8[at + 2]]
            if kind == _DIGIT:
                end, digits = _number(utf8, kinds, at, stop)
                is_found = digits >= _FEWEST_DIGITS
            else:
                ends_a_host = next_ == after and _SMALL <= next_ <= _CAPITAL and at > first
                is_found = next_ >= _SMALL if kind == _AT else ends_a_host
                while is_found and start > max(first, at - _LONGEST) and kinds[utf8[start - 1]]:
                    start -= 1
                while is_found and end < min(stop, start + 2 * _LONGEST) and kinds[utf8[end]]:
                    end += 1
            found[count, 0], found[count, 1], found[count, 2] = row, start, end
            count, at = count + is_found, end
    return found[:count]


@kernel
def _number(
    utf8: NDArray[np.uint8], kinds: NDArray[np.uint8], start: int, stop: int
) -> tuple[int, int]:
    """Where a number such as 020) 7946-0958 ends, and its count of digits."""
    end, digits = start, 0
    for at in range(start, min(stop, start + _LONGEST)):
        kind = kinds[utf8[at]]
        if kind == _DIGIT:
            end, digits = at + 1, digits + 1
        elif at > end + 1 or not (int(kind) in (_SPACER, _DOT) or utf8[at] == ord(" ")):
            break
    return end, digits
