"""An audit as terminal text, as JSON, and as one HTML page."""

from fopu._audit.rendering.output import (
    notices_of,
    print_audit,
    render_html,
    write_json,
    write_report,
)

__all__ = ["notices_of", "print_audit", "render_html", "write_json", "write_report"]
