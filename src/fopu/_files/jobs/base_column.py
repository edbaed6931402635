"""The column of scores that a model starts from. Audits read it too, so it loads no model."""

from typing import TYPE_CHECKING

import numpy as np

from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, Source

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator


def base_column(model: "Moderator", source: Source) -> str | None:
    """Where the model's base scores are, if its base is a column."""
    from fopu._models.views import parts_of
    from fopu._text.bases import BaseScores

    base = parts_of(model)[0].base
    if not isinstance(base, BaseScores):
        return None
    if (found := source.find_optional(base.name)) is None:
        raise FopuError(
            f"The model starts from the scores in a column {base.name!r}, and there is none. "
            f"The columns are {', '.join(map(repr, source.schema.names[:20]))}."
        )
    return found


def base_scores(batch: Batch, column: str | None) -> Floats | None:
    if column is None:
        return None
    scores = batch.numbers(column)
    batch.refuse(np.isnan(scores), column, "the base's score")
    return scores
