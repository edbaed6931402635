"""The Transformers that a model starts from, and all that it learns about them."""

from fopu._models.panel.panel import Panel

__all__ = ["Panel"]
