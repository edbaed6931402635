"""Sentences and tables as a notebook shows them. Every string is shown as text."""

from collections.abc import Iterable, Sequence
from html import escape

from fopu._base.terminal import printable

Table = Sequence[Sequence[str]]  # the first row is the header


def html_of(headline: str, parts: Iterable[str | Table | None]) -> str:
    """A part is a paragraph or a table. Empty ones are left out."""
    body = "".join(
        _element("p", part) if isinstance(part, str) else _table(part) for part in parts if part
    )
    # Without these classes, Jupyter reads what stands between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{_element("h4", headline)}{body}</div>'


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"

    header, *rows = table
    body = "".join(row(cells, "td") for cells in rows)
    return body and f"<table><thead>{row(header, 'th')}</thead><tbody>{body}</tbody></table>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(printable(text))}</{tag}>"
