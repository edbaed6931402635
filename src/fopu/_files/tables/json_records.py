"""The rows in a JSON file: in an array, one after another, or inside one object.

ijson would refuse `NaN`, and a raw tab in a string.
"""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any, TypeAlias

from fopu._base.cells import name_key
from fopu._base.errors import FopuError
from fopu._files.tables import decoding
from fopu._files.tables.base import MAX_ROW_BYTES, listed
from fopu._files.tables.layout import names_found

Row: TypeAlias = dict[str, Any]

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_ROWS = re.compile(r"[ \t\r\n\ufeff,\[\]]*")
# Slack's layout of a message, its previews of links, and the start of its thread.
_PARTS_OF_A_MESSAGE = ("blocks", "attachments", "files", "root")
_MANGLED = re.compile("[\xc2-\xf4][\x80-\xbf]")


def objects(
    content: IO[bytes], name: str, line: int = 1, limit: int = MAX_ROW_BYTES
) -> Iterator[tuple[int, Row]]:
    """Each outermost object with its line, holding little more than that object in memory."""
    text = codecs.getreader("utf-8")(content)
    pending, at, open_arrays = "", 0, 0

    def refusal(problem: str) -> FopuError:
        return FopuError(f"{name}, line {line}: {problem}.")

    while True:
        gap = _BETWEEN_ROWS.match(pending, at)[0]  # type: ignore[index]  # It matches "" too.
        at, line = at + len(gap), line + gap.count("\n")
        open_arrays += gap.count("[") - gap.count("]")
        if at == len(pending):
            pending, at = text.read(decoding.BLOCK_BYTES), 0
            if not pending:
                break
            continue
        if pending[at] != "{":
            raise refusal('expected an object for each row, such as {"text": ...}')
        try:
            row, end = _DECODER.raw_decode(pending, at)
        except json.JSONDecodeError as error:
            is_cut = error.pos > len(pending) - 16 or error.msg.startswith("Unterminated")
            if is_cut and len(pending) - at > limit:
                raise refusal(f"an object is longer than the limit of {limit >> 20} MiB") from None
            # Double what is pending, so that a long object is not parsed many times.
            if not (more := is_cut and text.read(max(decoding.BLOCK_BYTES, len(pending) - at))):
                raise refusal(f"not valid JSON ({error.msg.lower()})") from error
            pending, at = pending[at:] + more, 0
        except (RecursionError, ValueError) as error:
            raise refusal("the JSON is nested too deeply, or has a huge number") from error
        else:
            yield line, row
            at, line = end, line + pending.count("\n", at, end)
    if open_arrays > 0:
        raise refusal("the file ends before its array does")


def wrapped_rows(document: Row, expect: Sequence[str], name: str) -> list[Row] | None:
    """The rows in an object that wraps a table, as APIs and pandas write. None if it is one row."""
    outer_names = [*expect, *(each.partition(".")[0] for each in expect)]

    def fit(row: Row) -> int:
        return names_found(list(row), outer_names)

    values = list(document.values())
    if isinstance(document.get("columns"), list) and _is_list_of(list, document.get("data")):
        columns = list(map(str, document["columns"]))
        if all(len(row) == len(columns) for row in document["data"]):
            return [dict(zip(columns, row, strict=True)) for row in document["data"]]
    if names_found(list(document), expect) or not expect:
        if _is_list_of(list, values) and len(set(map(len, values))) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        if _is_list_of(dict, values) and all(each.keys() == values[0].keys() for each in values):
            return [{key: document[key][row] for key in document} for row in values[0]]
    lists = {key: rows for key, rows in document.items() if _is_list_of(dict, rows)}
    # A chat has an `id` as its messages do, so a list must fit better than the object around it.
    tables = [key for key, rows in lists.items() if fit(rows[0]) > fit(document)]
    if not tables and fit(document):
        return None
    if len(tables := tables or list(lists)) > 1:
        raise FopuError(f"{name} holds several lists of rows: {listed(tables)}. Keep one.")
    if tables:
        return list(lists[tables[0]])
    if not _is_list_of(dict, values):
        return None
    if all(map(fit, values)):
        return values
    return wrapped_rows(values[0], expect, name) if len(values) == 1 else None


def value_at(row: Row, column: str) -> Any:
    """`object.content` is the `content` inside `object`, unless the row has that very key."""
    if column in row:
        return row[column]
    value: Any = row
    for key in column.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def joined(value: Any) -> Any:
    """Telegram writes a text with any styling as a list of strings and `{"text": ...}`."""
    if not isinstance(value, list) or not any(isinstance(part, dict) for part in value):
        return value
    parts: list[Any] = [part.get("text") if isinstance(part, dict) else part for part in value]
    return "".join(parts) if _is_list_of(str, parts) else value


def mended(values: list[Any]) -> list[Any]:
    """Meta writes each byte of UTF-8 as a character, so that "café" becomes "cafÃ©"."""
    from ftfy import fix_encoding

    return [fix_encoding(it) if type(it) is str and _MANGLED.search(it) else it for it in values]


def holds_posts(column: str, values: list[Any], expect: Sequence[str]) -> bool:
    """Whether the first expected key, the text's, comes again inside the values, as in replies."""
    outer, _, inner = (expect[0] if expect else "").rpartition(".")
    # Telegram's `text_entities` repeat the text.
    if name_key(column).startswith(name_key(inner)) or column in _PARTS_OF_A_MESSAGE:
        return False
    own_texts = len(values) if column == outer.partition(".")[0] else 0
    return json.dumps(values).lower().count(f"{json.dumps(inner).lower()}: ") > own_texts


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
