"""Fit a classifier to the columns of users' files. Those columns are held in memory."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fopu._base.cells import name_key
from fopu._base.errors import FopuError, FopuWarning
from fopu._files.features import features_of, find_categories
from fopu._files.jobs.columns import Columns, Reviews, with_reviews
from fopu._files.tables import Source

if TYPE_CHECKING:
    from fopu._models.classifier import FOPUClassifier

# "all" leaves these out: they name a row, or give its answer away.
_NO_FEATURES = {"id", "label", "verdict", "reviewchance", "score", "flagged"}


def fit_table(
    model: "FOPUClassifier",
    source: Source,
    features: Sequence[str],
    columns: Columns,
    reviews: Reviews,
    advance: Callable[[int], None],
) -> None:
    categories = find_categories(source, _feature_columns(source, features, columns))
    tables, members, said = [], [], []
    for batch in with_reviews(source.batches([*categories, *columns.label_names]), reviews, None):
        tables.append(pa.table(features_of(batch, categories), names=list(categories)))
        members.append(pa.table({name: batch.groups(name) for name in columns.groups}))
        records = columns.records(batch)
        said.append([records.reported, records.verdicts, records.chances])
        advance(len(batch))
    if not tables:
        raise FopuError("There are no rows to learn from.")
    if columns.reported:
        columns.reported.check()
    is_reported, judged, chances = np.concatenate(said, axis=1)
    if is_reported.min() == is_reported.max():
        which = "Every" if is_reported[0] else "No"
        raise FopuError(f"{which} row is reported, and learning needs both kinds.")
    with warnings.catch_warnings(action="ignore", category=FopuWarning):  # the summary has them
        model.fit(
            pa.concat_tables(tables, promote_options="permissive"),
            is_reported > 0,
            sensitive_features=pa.concat_tables(members) if columns.groups else None,
            verdicts=judged,
            review_chances=chances,
        )


def _feature_columns(source: Source, asked: Sequence[str], columns: Columns) -> list[str]:
    if list(asked) == ["all"] and not source.find_optional("all"):
        others = (name for name in source.schema.names if name not in columns.label_names)
        names = [name for name in others if name_key(name) not in _NO_FEATURES]
    else:
        listed = ([it] if source.find_optional(it) else it.split(",") for it in asked)
        names = [source.find(name.strip(), "--features") for each in listed for name in each]
    if answers := [it for it in names if it in columns.label_names and it not in columns.groups]:
        raise FopuError(f"{answers[0]!r} says what is to be learned, so it cannot be a feature.")
    if not names:
        raise FopuError("The table has no column that could be a feature.")
    return list(dict.fromkeys(names))
