"""The ways out. Each imports its library only when it is used."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

from fopu._audit import Audit, Comparison
from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError
from fopu._core.decision.summary import Notice

if TYPE_CHECKING:
    from rich.console import Console

_MOST_MODELS = 2

Audits: TypeAlias = Audit | Comparison | Mapping[str, Audit]


def write_report(
    audits: Audits,
    path: str | os.PathLike[str],
    *,
    title: str = "Fairness audit",
    source: str | None = None,
    examples: bool = True,
) -> None:
    """Write an audit as one self-contained HTML page, which has no scripts and loads nothing.

    Args:
        audits: An audit, a comparison, or two audits of the same rows by the models' names.
        path: The file to write.
        title: What the page is called.
        source: A few words on where the rows came from.
        examples: Whether to include some of the audited texts, folded away.
    """
    _write(path, render_html(audits, title=title, source=source, examples=examples))


def render_html(
    audits: Audits,
    *,
    title: str = "Fairness audit",
    source: str | None = None,
    examples: bool = True,
) -> str:
    from fopu._audit.rendering.page import render

    return render(*_parts(audits), title, source, examples)


def write_json(
    audits: Mapping[str, Audit], comparison: Comparison | None, path: str | os.PathLike[str]
) -> None:
    """The first model's audit is the document. A second one is under `compared_with`."""
    first, *others = (found.to_dict() | {"model": name} for name, found in audits.items())
    document = first | {
        "compared_with": others[0] if others else None,
        "comparison": comparison.to_dict() if comparison else None,
    }
    _write(path, json.dumps(document, indent=1, allow_nan=False) + "\n")


def print_audit(audits: Audits, console: "Console | None" = None) -> None:
    from fopu._audit.rendering.terminal import show

    show(*_parts(audits), console)


def notices_of(audits: Mapping[str, Audit]) -> Iterator[tuple[str | None, Notice]]:
    """Each notice once, with its model's name unless it holds for every model."""
    said = []
    for model, audit in audits.items():
        for notice in audit.notices:
            if notice not in said:
                said.append(notice)
                yield None if all(notice in it.notices for it in audits.values()) else model, notice


def _parts(audits: Audits) -> tuple[dict[str, Audit], Comparison | None]:
    if isinstance(audits, Comparison):
        return audits.audits, audits
    named = {"model": audits} if isinstance(audits, Audit) else dict(audits)
    if not 0 < len(named) <= _MOST_MODELS:
        raise FopuError(f"A report shows one audit or compares two, not {len(named)}.")
    return named, None


def _write(path: str | os.PathLike[str], content: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode(errors="replace"))
