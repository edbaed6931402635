"""What the operator can set, and the limits that are fixed."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fopu._base.errors import FopuError

MAX_BODY_BYTES = 4 * 2**20
MAX_BATCH = 1_000
MAX_TEXT_CHARACTERS = 100_000

MINUTE, HOUR, DAY = 60.0, 3_600.0, 86_400.0
_UNITS = {"s": 1.0, "m": MINUTE, "h": HOUR, "d": DAY}


@dataclass(frozen=True, slots=True)
class Settings:
    """Durations are in seconds."""

    data: Path
    database: str | None = None
    wait: float = HOUR
    checkpoint_every: float = 5 * MINUTE
    retention: float = 90 * DAY
    reporter_cap: int = 20
    rate_limit: int = 2_000
    attributes: tuple[str, ...] = ("TOXICITY",)
    one_score: bool = False
    client_threshold: float = 0.8  # Coral's default
    origins: tuple[str, ...] = ()
    webhook: str | None = None

    def __post_init__(self) -> None:
        if math.isinf(self.wait) or self.retention <= self.wait:
            raise FopuError(
                "--retention must be longer than --wait, or posts expire before they are learned."
            )


def parse_duration(text: str) -> float:
    """Seconds in '90s', '15m', '2h', '30d' or 'forever'. A bare number counts seconds."""
    if text == "forever":
        return math.inf
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", text.strip()):
        return float(found[1]) * _UNITS[found[2] or "s"]
    raise FopuError(f"{text!r} is not a duration. Write it like 90s, 15m, 2h, 30d or forever.")


@contextmanager
def uncached() -> Iterator[None]:
    """Keep no text's vector on disk, where `delete` and `doNotStore` would not reach it."""
    before = os.environ.get("FOPU_CACHE", "")
    os.environ["FOPU_CACHE"] = "off"
    try:
        yield
    finally:
        os.environ["FOPU_CACHE"] = before
