"""Values of any Arrow type, spelled out for the formats that hold only text."""

import base64
import json
import math

import pyarrow as pa


def as_strings(column: pa.Array) -> pa.Array:
    """Lists and objects become JSON, and bytes that are not text become Base64."""
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = map(_plain, column.to_pylist())
        texts = [each if isinstance(each, str | None) else to_json(each) for each in values]
        return pa.array(texts, pa.string())


def as_json(column: pa.Array) -> pa.Array:
    values = column.to_pylist()
    return pa.array([None if each is None else to_json(each) for each in values], pa.string())


def whole_characters(text: str) -> str:
    """JSON and xlsx escape an emoji as two halves, and a post that was cut short may end in one."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_json(value: object) -> str:
    return json.dumps(_plain(value), ensure_ascii=False)


def _plain(value: object) -> object:
    match value:
        case float() if not math.isfinite(value):
            return None  # JSON has no word for these.
        case None | str() | int() | float():
            return value
        case bytes():
            return base64.b64encode(value).decode()
        case dict():
            return {key: _plain(each) for key, each in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
    return str(value)
