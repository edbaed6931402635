"""The review sheet as it goes out to a moderator."""

import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fopu._audit.reviewing.sample import Drawn
from fopu._audit.rewording import for_table
from fopu._base.atomic import atomic_path
from fopu._files.tables import write_table

# Every sheet has these. The first sheets that fopu wrote lack the other two.
COLUMNS = ("row", "verdict", "review_chance", "fingerprint")
DRAW, REASON = "draw", "drawn_for"
ANY_REASON = "any reason"
UNSURE = "unsure"
PLACE = re.compile(r"(?P<draw>d[0-9a-f]{8})-(?P<place>[1-9]\d{0,5})-of-(?P<size>\d{1,6})")

_BOOKKEEPING = ("review_chance", "fingerprint", DRAW, REASON)
_HAS_TAGS = re.compile(r"</\w+>|<(br|p|img)\b|\[/\w+[]:]|&(amp|lt|gt|quot|#\w+);", re.I)
_GIVES_AWAY = re.compile(
    "score|prob|predict|flag|report|label|verdict|outcome|hidden|removed|deleted|truth", re.I
)


def fingerprint(content: str | float) -> str:
    """Ties a verdict to its row's text or, lacking one, its score.

    The first letter says which, and keeps a spreadsheet from reading the rest as a number.
    """
    if isinstance(content, str):
        return f"t{zlib.crc32(''.join(content.split()).encode()):08x}"
    return f"s{zlib.crc32(f'{content:.5g}'.encode()):08x}"


def as_seen(text: str) -> str:
    """A post in HTML or BBCode as its readers saw it, with what it quotes first."""
    if not _HAS_TAGS.search(text):
        return text

    from fopu._text import Texts
    from fopu._text.markup import visible

    found = visible(Texts.of([text]), "auto")
    parts = [("> ", each) for each in found.quotes.strings()] + [("", found.own.string(0))]
    lines = (mark + " ".join(it.split()) for mark, part in parts for it in part.splitlines())
    return "\n".join(line for line in lines if line.strip("> ")) or text


def may_show(column: str) -> bool:
    """Whether a reviewer can see a column of the data without being swayed."""
    return column not in (*COLUMNS, *_BOOKKEEPING) and not _GIVES_AWAY.search(column)


def write_sheet(
    path: str | os.PathLike[str],
    drawn: Sequence[Drawn],
    shown: Sequence[dict[str, Any]],
    reason: str | None = None,
    of_table: bool = False,
) -> None:
    """`shown` is what the reviewer reads of each post."""
    draw = zlib.crc32(repr([each.row for each in drawn]).encode())
    question = "Is this row positive?" if of_table else "Does this post break your rules?"
    if reason:
        question = f"Is this post a case of “{reason}”?"
    # As a heading it is seen in every format, and the table still starts in the first cell.
    instruction = (
        f"{question} Under “verdict”, answer yes, no or {UNSURE}. Start at the top and answer "
        "every post in turn, the harmless ones too. You may stop at any point. A very long "
        "post may not fit: open its cell to read it all."
    )
    instruction = for_table(instruction) if of_table else instruction
    blanks = pa.nulls(len(drawn), pa.string())
    table = pa.table(
        {
            "row": [each.row + 1 for each in drawn],
            "verdict": blanks,
            **{name: [each[name] for each in shown] for name in shown[0]},
            instruction: blanks,
            "review_chance": [float(f"{each.chance:.4g}") for each in drawn],
            "fingerprint": [fingerprint(each.content) for each in drawn],
            DRAW: [f"d{draw:08x}-{place + 1}-of-{len(drawn)}" for place in range(len(drawn))],
            REASON: [reason or ANY_REASON] * len(drawn),
        }
    )
    if Path(path).suffix.lower() != ".xlsx":
        write_table(path, table)
        return

    from fopu._audit.reviewing.form import write_form

    with atomic_path(path) as scratch:
        write_form(table, scratch, instruction, ("yes", "no", UNSURE), hidden=_BOOKKEEPING)
