"""From HTML, Markdown and BBCode to the words that a reader sees."""

from fopu._text.markup.reading import Traced, Visible, trace, visible
from fopu._text.markup.steps import Markup

__all__ = ["Markup", "Traced", "Visible", "trace", "visible"]
