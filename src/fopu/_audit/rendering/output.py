"""The ways out. Each imports its library only when it is used."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from fopu._audit import Audit
from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError

if TYPE_CHECKING:
    from rich.console import Console

MOST_MODELS = 2

Audits: TypeAlias = Audit | Mapping[str, Audit]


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
        audits: An audit, or audits of two models on the same rows, by the models' names.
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

    return render(_by_name(audits), title, source, examples)


def write_json(audits: Audits, path: str | os.PathLike[str]) -> None:
    """The first model's audit is the document. A second one is under `compared_with`."""
    first, *others = (found.to_dict() | {"model": name} for name, found in _by_name(audits).items())
    document = first | {"compared_with": others[0] if others else None}
    _write(path, json.dumps(document, indent=1, allow_nan=False) + "\n")


def print_audit(audits: Audits, console: "Console | None" = None) -> None:
    from fopu._audit.rendering.terminal import show

    show(_by_name(audits), console)


def _by_name(audits: Audits) -> dict[str, Audit]:
    named = {"model": audits} if isinstance(audits, Audit) else dict(audits)
    if not 0 < len(named) <= MOST_MODELS:
        raise FopuError(f"A report shows one audit or compares two, not {len(named)}.")
    return named


def _write(path: str | os.PathLike[str], content: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode(errors="replace"))
