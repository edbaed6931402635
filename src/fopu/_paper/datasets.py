"""The paper's data sets: where each comes from, its labels and its group."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.arrays import Bools, Vectors
from fopu._base.errors import FopuError
from fopu._files.tables import Batch
from fopu._paper import published
from fopu._paper.columns import Parser, either, has_column, numbers, read_columns, true_labels
from fopu._paper.download import download
from fopu._paper.features import standardised
from fopu._paper.own_table import Layout, read_own_table
from fopu._text.encoders.cache import cache_folder

FEWEST_ROWS = 100
# As in the authors' code, a term counts even inside a longer word.
_SEXUALITY_TERMS = "gay|lesbian|bisexual|homosexual|straight|heterosexual"
_MENTIONS = "texts with a sexuality term"
_ADULT_SUFFIXES = (".data", ".test")
_ADULT_NUMBERS = ("age", "education_num", "hours_per_week")
_ADULT_AMOUNTS = ("capital_gain", "capital_loss")
_ADULT_CATEGORIES = (
    *("workclass", "marital_status", "occupation"),
    *("relationship", "race", "native_country"),
)

# File names and addresses. None marks a file that must be fetched by hand.
FILES: dict[str, dict[str, str | None]] = {
    "wiki": {
        published.WIKI_COMMENTS: "https://ndownloader.figshare.com/files/7394542",
        published.WIKI_ANNOTATIONS: "https://ndownloader.figshare.com/files/7394539",
    },
    "toxicchat": {
        published.TOXICCHAT: "https://huggingface.co/datasets/lmsys/toxic-chat/resolve/main/"
        f"data/0124/{published.TOXICCHAT}"
    },
    "nela": {published.NELA_ARTICLES: None, published.NELA_LABELS: None},
    "adult": {
        name: f"https://archive.ics.uci.edu/ml/machine-learning-databases/adult/{name}"
        for name in published.ADULT_FILES
    },
}
_STAND_INS = {"news": "nela"}
_LAYOUTS = {"davidson": Layout(label="votes", group_column="dialect", group="aae", against="white")}
# Besides `label`, the columns of a table that someone has already prepared.
_PREPARED: dict[str, dict[str, Parser]] = {
    "nela": {"text": Batch.texts, "leaning": either("right", "left")},
    "adult": {
        **dict.fromkeys(_ADULT_NUMBERS + _ADULT_AMOUNTS, numbers),
        **dict.fromkeys(_ADULT_CATEGORIES, Batch.texts),
        "sex": either("female", "male"),
    },
}


@dataclass(frozen=True)
class Dataset:
    """Rows are texts or, for tabular data, vectors."""

    name: str
    paper_name: str | None  # the data set of the paper that this one is, or stands in for
    rows: pa.Array | Vectors
    labels: Bools
    group: Bools
    group_name: str

    @property
    def tabular(self) -> bool:
        return isinstance(self.rows, np.ndarray)

    @property
    def group_is_in_the_text(self) -> bool:
        return self.group_name == _MENTIONS

    def take(self, rows: np.ndarray) -> "Dataset":
        taken = self.rows[rows] if self.tabular else self.rows.take(rows)
        return replace(self, rows=taken, labels=self.labels[rows], group=self.group[rows])

    def digest(self) -> str:
        rows = self.rows
        if isinstance(rows, np.ndarray):
            content = rows.tobytes()
        else:
            content = "\0".join(rows.to_pylist()).encode()
        return hashlib.sha256(content + self.labels.tobytes() + self.group.tobytes()).hexdigest()


def load_dataset(
    name: str | None, data: Path | None, downloads: Path, layout: Layout | None = None
) -> Dataset:
    """From `data`, a published file, its folder or a table; or else downloaded."""
    layout = layout or Layout()
    source = _STAND_INS.get(name or "", name or "")
    if data is None:
        if source not in FILES or layout != Layout():
            names = ", ".join([*FILES, *_STAND_INS])
            raise FopuError(f"The data set is one of {names}; or give your own table as --data.")
        data = (cache_folder() or downloads) / "data" / source
        _fetch(source, data)
    if not data.exists():
        raise FopuError(f"There is no {data}.")
    if not name or source not in FILES:
        dataset = _own(name, data, _LAYOUTS.get(source, layout) if layout == Layout() else layout)
    elif layout != Layout() or _has_own_groups(data):
        dataset = _own(None, data, layout)
    else:
        dataset = _of_the_paper(name, source, _table(source, data))
    _check(dataset, data)
    return dataset


def _has_own_groups(data: Path) -> bool:
    return not _is_published(data) and has_column(data, "group")


def _is_published(data: Path) -> bool:
    names = {name for files in FILES.values() for name in files}
    return data.is_dir() or data.name.removesuffix(".gz") in names or data.suffix in _ADULT_SUFFIXES


def _own(name: str | None, data: Path, layout: Layout) -> Dataset:
    name = name or data.name.partition(".")[0]
    rows, labels, group, group_name = read_own_table(data, layout)
    if group is None:
        return _by_mention(name, None, rows, labels)
    return Dataset(name, None, rows, labels, group, group_name)


def _of_the_paper(name: str, source: str, table: pa.Table) -> Dataset:
    labels = np.asarray(table["label"])
    if source == "adult":
        women = np.asarray(table["sex"])
        return Dataset(name, source, _adult_vectors(table), labels, women, "women")
    texts = table["text"].cast(pa.large_string()).fill_null("").combine_chunks()
    if source == "nela":
        right = np.asarray(table["leaning"])
        return Dataset(name, source, texts, labels, right, "right-leaning outlets")
    return _by_mention(name, source, texts, labels)


def _by_mention(name: str, paper_name: str | None, texts: pa.Array, labels: Bools) -> Dataset:
    mentions = pc.match_substring_regex(texts, _SEXUALITY_TERMS, ignore_case=True)
    return Dataset(name, paper_name, texts, labels, np.asarray(mentions), _MENTIONS)


def _check(dataset: Dataset, data: Path) -> None:
    labels = dataset.labels
    if len(labels) < FEWEST_ROWS:
        raise FopuError(f"{data} has {len(labels)} usable rows. The protocol needs {FEWEST_ROWS}.")
    if labels.all() or not labels.any():
        raise FopuError(f"Every row of {data} has the same label.")
    if not dataset.tabular and not pc.max(pc.binary_length(dataset.rows)).as_py():
        raise FopuError(f"Every text of {data} is empty.")


def _fetch(source: str, folder: Path) -> None:
    for name, url in FILES[source].items():
        if url is None:
            raise FopuError(
                f"NELA-GT-2018 is not downloaded for you. Get {' and '.join(FILES[source])} from "
                "https://doi.org/10.7910/DVN/ULHLCB and pass their folder as --data. A table with "
                "the columns text, label and leaning (left or right) can stand in for it."
            )
        download(url, folder / name)


def _table(source: str, data: Path) -> pa.Table:
    folder = data if data.is_dir() else data.parent
    if source == "adult":
        if data.is_dir():
            return published.adult([folder / name for name in FILES[source]])
        if data.suffix in _ADULT_SUFFIXES:
            return published.adult([data])
    elif source == "toxicchat":
        file = folder / published.TOXICCHAT if data.is_dir() else data
        if has_column(file, "user_input"):
            return published.toxicchat(file)
    elif data.is_dir() or data.name.removesuffix(".gz") in FILES[source]:
        return published.wiki(folder) if source == "wiki" else published.nela(folder)
    return read_columns(data, _PREPARED.get(source, {"text": Batch.texts}) | {"label": true_labels})


def _adult_vectors(table: pa.Table) -> Vectors:
    """Standardised numbers and one-hot categories. Sex is the group, and not a feature."""
    amounts = [np.arcsinh(np.asarray(table[name])) for name in _ADULT_AMOUNTS]
    measures = np.column_stack([*(np.asarray(table[name]) for name in _ADULT_NUMBERS), *amounts])
    blocks = [standardised(measures)]
    for name in _ADULT_CATEGORIES:
        values = np.array(table[name].to_pylist())
        blocks.append(values[:, None] == np.unique(values))
    return np.hstack(blocks).astype(np.float32)
