"""Published files, fetched once."""

import http.client
import shutil
import urllib.request
from pathlib import Path

from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError

_SILENCE_SECONDS = 60


def download(url: str, target: Path) -> None:
    """Afterwards `target` is the whole file, or is not there."""
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response,
            atomic_path(target) as scratch,
            scratch.open("wb") as file,
        ):
            shutil.copyfileobj(response, file)
            if response.headers.get_content_type() == "text/html":
                raise OSError("the host sent a web page instead")
            if file.tell() != int(response.headers.get("Content-Length", file.tell())):
                raise OSError("the connection closed early")
    except (OSError, http.client.HTTPException) as error:
        raise FopuError(
            f"Could not download {target.name} ({error}). Get it from {url} under that name, "
            "and pass its folder as --data."
        ) from error
