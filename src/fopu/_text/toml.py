"""The TOML files that users write: lexicons and guidelines."""

import os
import tomllib
from pathlib import Path
from typing import Any

from fopu._base.errors import FopuError


def read_toml(path: str | os.PathLike[str], what: str, line: str, limit: int) -> dict[str, Any]:
    """An error names `what` the file is, and shows a `line` that would do. `limit` is in bytes."""
    failure = f"Cannot read the {what} {path}"
    try:
        with Path(path).open("rb") as file:
            content = file.read(limit + 1)
        if len(content) > limit:
            raise FopuError(f"{failure}: it is over {limit:,} bytes.")
        is_utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")
        return tomllib.loads(content.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FopuError(f"{failure}: save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError, OSError) as error:
        reason = getattr(error, "strerror", error)
        raise FopuError(f"{failure}: {reason}. It is TOML, with lines such as {line}") from error
