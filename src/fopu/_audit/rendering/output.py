"""An audit as a file."""

import json
import os
from collections.abc import Mapping

from fopu._audit.results import AuditData, ComparisonData
from fopu._base.atomic import atomic_path


def write_report(
    found: AuditData | ComparisonData,
    path: str | os.PathLike[str],
    *,
    title: str = "Fairness audit",
    source: str | None = None,
    examples: bool = True,
) -> None:
    """Write an audit as one self-contained HTML page, which has no scripts and loads nothing.

    Args:
        found: An audit or a comparison.
        path: The file to write.
        title: What the page is called.
        source: A few words on where the rows came from.
        examples: Whether to include some of the audited texts, folded away.
    """
    from fopu._audit.rendering.page import render

    _write(path, render(found, title, source, examples))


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


def _write(path: str | os.PathLike[str], content: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode(errors="replace"))
