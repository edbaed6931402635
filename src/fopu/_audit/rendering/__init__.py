"""An audit as terminal text, as JSON, and as one HTML page."""

from fopu._audit.rendering.output import print_audit, render_html, write_json, write_report
from fopu._audit.rendering.wording import notices_of

__all__ = ["notices_of", "print_audit", "render_html", "write_json", "write_report"]
