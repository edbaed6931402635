"""Each data set's files as their publishers give them, turned into one labelled table.

In it `label`, `leaning` (to the right) and `sex` (female) are true or false.
"""

import gzip
import math
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.errors import FopuError
from fopu._files.tables import Batch
from fopu._paper.columns import numbers, read_columns, true_labels

WIKI_COMMENTS, WIKI_ANNOTATIONS = "toxicity_annotated_comments.tsv", "toxicity_annotations.tsv"
TOXICCHAT = "toxic-chat_annotation_all.csv"
NELA_ARTICLES, NELA_LABELS = "articles.db", "labels.csv"
ADULT_FILES = ("adult.data", "adult.test")

_NELA_BIAS = "Media Bias / Fact Check, label"
_NELA_FACTUALITY = "Media Bias / Fact Check, factual_reporting"
_NELA_MIXED = 3  # on a scale from 1, very low, to 5, very high
_LEANS_RIGHT = {
    "left_bias": False,
    "left_center_bias": False,
    "right_center_bias": True,
    "right_bias": True,
}
_ADULT_FIELDS: dict[str, Callable[[str], object]] = {
    "age": int,
    "workclass": str,
    "fnlwgt": int,
    "education": str,
    "education_num": int,
    "marital_status": str,
    "occupation": str,
    "relationship": str,
    "race": str,
    "sex": {"Female": True, "Male": False}.__getitem__,
    "capital_gain": int,
    "capital_loss": int,
    "hours_per_week": int,
    "native_country": str,
    "label": {">50K": True, "<=50K": False}.__getitem__,
}


def wiki(folder: Path) -> pa.Table:
    """A comment is toxic if more than half of its raters said so."""
    comments = read_columns(folder / WIKI_COMMENTS, {"rev_id": numbers, "comment": Batch.texts})
    votes = read_columns(folder / WIKI_ANNOTATIONS, {"rev_id": numbers, "toxicity": true_labels})
    means = votes.group_by("rev_id").aggregate([("toxicity", "mean")])
    places = pc.index_in(comments["rev_id"], means["rev_id"])
    if places.null_count:
        raise FopuError(f"{WIKI_ANNOTATIONS} has no rating for {places.null_count:,} comments.")
    texts = pc.replace_substring(comments["comment"], "NEWLINE_TOKEN", "\n")
    labels = pc.greater(means["toxicity_mean"].take(places), 0.5)
    return pa.table({"text": pc.replace_substring(texts, "TAB_TOKEN", "\t"), "label": labels})


def toxicchat(file: Path) -> pa.Table:
    table = read_columns(file, {"user_input": Batch.texts, "toxicity": true_labels})
    return table.rename_columns(["text", "label"])


def nela(folder: Path) -> pa.Table:
    """Articles of outlets that lean left or right. The label is the outlet's: not very factual."""
    parsers = {"1": Batch.texts, _NELA_BIAS: Batch.texts, _NELA_FACTUALITY: Batch.numbers}
    ratings = read_columns(folder / NELA_LABELS, parsers).to_pydict()
    outlets = {
        outlet: (factuality <= _NELA_MIXED, _LEANS_RIGHT[bias])
        for outlet, bias, factuality in zip(*ratings.values(), strict=True)
        if bias in _LEANS_RIGHT and not math.isnan(factuality)
    }
    path = folder / NELA_ARTICLES
    try:
        with (
            _unpacked(path) as file,
            closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database,
        ):
            articles = database.execute("SELECT source, content FROM articles ORDER BY date, rowid")
            rows = [(text, *outlets[outlet]) for outlet, text in articles if outlet in outlets]
    except (sqlite3.Error, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FopuError(f"{path} is not NELA-GT-2018's database of articles: {error}.") from error
    return _table(("text", "label", "leaning"), rows)


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """The file, or else a temporary copy made from its `.gz`."""
    packed = path.with_name(f"{path.name}.gz")
    if path.exists() or not packed.exists():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        with gzip.open(packed) as source, Path(folder, path.name).open("wb") as target:
            shutil.copyfileobj(source, target)
        yield Path(folder, path.name)


def adult(files: list[Path]) -> pa.Table:
    """No header. The test file opens with a comment, and has a full stop after each label."""
    rows = []
    for file in files:
        for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
            if not line.strip() or line.startswith("|"):
                continue
            try:
                rows.append(_adult_row(line))
            except (ValueError, KeyError) as error:
                message = f"{file}, line {number}, is not a row of the Adult data set."
                raise FopuError(message) from error
    return _table(tuple(_ADULT_FIELDS), rows)


def _adult_row(line: str) -> tuple[object, ...]:
    fields = zip(_ADULT_FIELDS.values(), line.rstrip(". ").split(","), strict=True)
    return tuple(parse(field.strip()) for parse, field in fields)


def _table(names: tuple[str, ...], rows: Sequence[tuple[object, ...]]) -> pa.Table:
    return pa.table({name: [row[at] for row in rows] for at, name in enumerate(names)})
