"""An audit as terminal text, as JSON, and as one HTML page."""

from fopu._audit.rendering.output import (
    MOST_MODELS,
    print_audit,
    render_html,
    write_json,
    write_report,
)

__all__ = ["MOST_MODELS", "print_audit", "render_html", "write_json", "write_report"]
