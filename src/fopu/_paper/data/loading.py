"""The data set that `--dataset` and `--data` name."""

from dataclasses import replace
from pathlib import Path

from fopu._base.errors import FopuError
from fopu._paper.data.columns import has_column
from fopu._paper.data.dataset import Dataset
from fopu._paper.data.download import download
from fopu._paper.data.own_table import Layout, read_own_table
from fopu._paper.data.published import FILES, READERS, is_published
from fopu._text.encoders.cache import cache_folder

FEWEST_ROWS = 100
_STAND_INS = {"news": "nela"}
_LAYOUTS = {"davidson": Layout(label="votes", group_column="dialect", group="aae", against="white")}


def load_dataset(
    name: str | None, data: Path | None, downloads: Path, layout: Layout | None = None
) -> Dataset:
    """From `data`, a published file, its folder or a table; or else downloaded."""
    name = name or ""
    source = _STAND_INS.get(name, name)
    if data is None:
        if source not in FILES or layout:
            names = ", ".join([*FILES, *_STAND_INS])
            raise FopuError(f"The data set is one of {names}; or give your own table as --data.")
        data = _fetched(source, (cache_folder() or downloads) / "data" / source)
    is_known = source in FILES and not layout
    if is_known and (is_published(source, data) or not has_column(data, "group")):
        dataset = replace(READERS[source](data), name=name, paper_name=source)
    else:
        dataset = read_own_table(data, layout or _LAYOUTS.get(name, Layout()))
        is_named = name and source not in FILES  # with other groups it is not the paper's
        dataset = replace(dataset, name=name if is_named else data.name.partition(".")[0])
    if len(dataset) < FEWEST_ROWS:
        raise FopuError(f"{data} has {len(dataset)} usable rows. The protocol needs {FEWEST_ROWS}.")
    if dataset.labels.all() or not dataset.labels.any():
        raise FopuError(f"Every row of {data} has the same label.")
    if dataset.has_texts and not any(dataset.rows.tolist()):
        raise FopuError(f"Every text of {data} is empty.")
    return dataset


def _fetched(source: str, folder: Path) -> Path:
    if source == "nela":
        raise FopuError(
            f"NELA-GT-2018 is not downloaded for you. Get {' and '.join(FILES[source])} from "
            "https://doi.org/10.7910/DVN/ULHLCB and pass their folder as --data. A table with "
            "the columns text, label and leaning (left or right) can stand in for it."
        )
    for name, url in FILES[source].items():
        download(url, folder / name)
    return folder
