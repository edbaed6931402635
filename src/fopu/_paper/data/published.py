"""The paper's data sets: from the files as published, or from a table of the same data."""

import math
import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.atomic import scratch_folder
from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables import Batch
from fopu._files.tables.locations import Location
from fopu._paper.data.columns import Parser, either, has_column, numbers, read_columns, true_labels
from fopu._paper.data.dataset import Dataset, standardised

_FIGSHARE = "https://ndownloader.figshare.com/files"
_TOXICCHAT = "https://huggingface.co/datasets/lmsys/toxic-chat/resolve/main/data/0124"
_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult"
# File names and addresses. NELA's must be fetched by hand.
FILES = {
    "wiki": {
        "toxicity_annotated_comments.tsv": f"{_FIGSHARE}/7394542",
        "toxicity_annotations.tsv": f"{_FIGSHARE}/7394539",
    },
    "toxicchat": {"toxic-chat_annotation_all.csv": f"{_TOXICCHAT}/toxic-chat_annotation_all.csv"},
    "nela": {"articles.db": "", "labels.csv": ""},
    "adult": {"adult.data": f"{_UCI}/adult.data", "adult.test": f"{_UCI}/adult.test"},
}

_TEXTS: dict[str, Parser] = {"text": Batch.texts, "label": true_labels}
_NELA_RATINGS: dict[str, Parser] = {
    "1": Batch.texts,
    "Media Bias / Fact Check, label": Batch.texts,
    "Media Bias / Fact Check, factual_reporting": Batch.numbers,
}
_NELA_ARTICLES = "SELECT source, content FROM articles ORDER BY date, rowid"
_NELA_MIXED = 3  # on a scale from 1, very low, to 5, very high
_LEANINGS = ("left_bias", "left_center_bias", "right_center_bias", "right_bias")
# Adult's columns, in order. The published files have no header.
_ADULT = (
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation"),
    *("relationship", "race", "sex", "capital_gain", "capital_loss", "hours_per_week"),
    *("native_country", "label"),
)
_NUMBERS = ("age", "education_num", "hours_per_week", "capital_gain", "capital_loss")
_CATEGORIES = (
    "workclass",
    "marital_status",
    "occupation",
    "relationship",
    "race",
    "native_country",
)


def is_published(source: str, data: Path) -> bool:
    is_adults = source == "adult" and data.suffix in (".data", ".test")
    return data.is_dir() or data.name.removesuffix(".gz") in FILES[source] or is_adults


def wiki(data: Path) -> Dataset:
    """A comment is toxic if more than half of its raters said so."""
    if not is_published("wiki", data):
        return Dataset.by_mention(*read_columns(data, _TEXTS))
    comments, annotations = _files("wiki", data)
    ids, texts = read_columns(comments, {"rev_id": numbers, "comment": Batch.texts})
    rated, votes = read_columns(annotations, {"rev_id": numbers, "toxicity": true_labels})
    if unrated := np.count_nonzero(~np.isin(ids, rated)):
        raise FopuError(f"{annotations} has no rating for {unrated:,} comments.")
    distinct, places = np.unique(rated, return_inverse=True)
    is_toxic = 2 * np.bincount(places, votes) > np.bincount(places)
    for token, character in (("NEWLINE_TOKEN", "\n"), ("TAB_TOKEN", "\t")):
        texts = pc.replace_substring(texts, token, character)
    return Dataset.by_mention(texts, is_toxic[np.searchsorted(distinct, ids)])


def toxicchat(data: Path) -> Dataset:
    file = _files("toxicchat", data)[0] if data.is_dir() else data
    prompts: dict[str, Parser] = {"user_input": Batch.texts, "toxicity": true_labels}
    parsers = prompts if has_column(file, "user_input") else _TEXTS
    return Dataset.by_mention(*read_columns(file, parsers))


def nela(data: Path) -> Dataset:
    """Articles of outlets that lean left or right. The label is the outlet's: not very factual."""
    if is_published("nela", data):
        texts, labels, leans_right = _nela_articles(*_files("nela", data))
    else:
        parsers = _TEXTS | {"leaning": either("right", "left")}
        texts, labels, leans_right = read_columns(data, parsers)
    return Dataset(texts, labels, leans_right, "right-leaning outlets")


def adult(data: Path) -> Dataset:
    """Standardised numbers and one-hot categories. Sex is the group, and not a feature."""
    parsers: dict[str, Parser] = {"label": true_labels, "sex": either("female", "male")}
    parsers |= dict.fromkeys(_NUMBERS, numbers) | dict.fromkeys(_CATEGORIES, Batch.texts)
    if is_published("adult", data):
        parsers["label"] = either(">50k", "<=50k")
        parsers = {str(_ADULT.index(name) + 1): parse for name, parse in parsers.items()}
    with warnings.catch_warnings(action="ignore", category=FopuWarning):  # of an opening comment
        files = _files("adult", data) if data.is_dir() else data
        labels, women, age, education, hours, gain, loss, *categories = read_columns(files, parsers)
    measures = np.column_stack([age, education, hours, np.arcsinh(gain), np.arcsinh(loss)])
    one_hot = [np.array(each)[:, None] == np.unique(each) for each in categories]
    return Dataset(np.hstack([standardised(measures), *one_hot]), labels, women, "women")


READERS = {"wiki": wiki, "toxicchat": toxicchat, "nela": nela, "adult": adult}


def _files(source: str, data: Path) -> list[Path]:
    """The published files in the folder `data`, or beside that file. Any may be gzipped."""
    paths = [(data if data.is_dir() else data.parent) / name for name in FILES[source]]
    return [next(filter(Path.exists, (path, Path(f"{path}.gz"))), path) for path in paths]


def _nela_articles(articles: Path, ratings: Path) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    names, biases, factualities = (each.tolist() for each in read_columns(ratings, _NELA_RATINGS))
    outlets = {
        outlet: (factuality <= _NELA_MIXED, bias.startswith("right"))
        for outlet, bias, factuality in zip(names, biases, factualities, strict=True)
        if bias in _LEANINGS and not math.isnan(factuality)
    }
    with scratch_folder() as folder:
        file = articles.resolve()
        if articles.suffix == ".gz":
            file = folder / articles.stem
            with Location(str(articles), str(articles)).open() as packed, file.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
                found = database.execute(_NELA_ARTICLES)
                kept = [(outlet, text or "") for outlet, text in found if outlet in outlets]
        except sqlite3.Error as error:
            raise FopuError(f"{articles} is not NELA-GT-2018's database: {error}.") from error
    labels, leans_right = np.array([outlets[outlet] for outlet, _ in kept], bool).reshape(-1, 2).T
    return pa.array([text for _, text in kept], pa.large_string()), labels, leans_right
