"""The ways out. Each imports its library only when it is used."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from fopu._audit.results import AuditData, ComparisonData
from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError

if TYPE_CHECKING:
    from rich.console import Console

_MOST_MODELS = 2

Audits: TypeAlias = AuditData | ComparisonData | Mapping[str, AuditData]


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
    audits: Mapping[str, AuditData], comparison: ComparisonData | None, path: str | os.PathLike[str]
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


def _parts(audits: Audits) -> tuple[dict[str, AuditData], ComparisonData | None]:
    if isinstance(audits, ComparisonData):
        return audits.audits, audits
    named = {"model": audits} if isinstance(audits, AuditData) else dict(audits)
    if not 0 < len(named) <= _MOST_MODELS:
        raise FopuError(f"A report shows one audit or compares two, not {len(named)}.")
    return named, None


def _write(path: str | os.PathLike[str], content: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode(errors="replace"))
