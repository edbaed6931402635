"""Review sheets, as training takes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fopu._cli.printing import tell

if TYPE_CHECKING:
    from fopu._audit.reviewing.verdicts import Reviews
    from fopu._files.jobs.columns import Columns
    from fopu._files.tables import Source


def checked_reviews(
    sheets: Sequence[Path],
    trusted: bool,
    source: "Source",
    columns: "Columns",
    texts_are_read: bool = True,
) -> "Reviews":
    """There are no flags yet, so the answers are set against the reports alone."""
    from fopu._audit.reviewing.verdicts import Reviews

    reviews, rows = Reviews(sheets, trusted=trusted), 0
    reviews.check_order(source, texts_are_read)
    for batch in source.batches(columns.label_names) if sheets else ():
        reviews.note_signs(rows, columns.is_reported(batch).astype(float))
        rows += len(batch)
    reviews.check_answers()
    for notice in reviews.notices:
        tell(f"Warning: {notice.message}")
    return reviews
