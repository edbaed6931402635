"""An audit as terminal text, as JSON, as one HTML page, in a notebook and as a figure."""
