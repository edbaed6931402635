"""The Transformers that a model starts from, and all that it learns about them."""

from fopu._models.panel.head import Evidence
from fopu._models.panel.panel import BLOCK_ROWS, Panel

__all__ = ["BLOCK_ROWS", "Evidence", "Panel"]
