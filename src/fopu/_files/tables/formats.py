"""Which reader a file needs. Its first bytes count for more than its name."""

import re
from collections.abc import Sequence

from fopu._base.errors import FopuError
from fopu._files.tables.base import ReadOptions, TableFile
from fopu._files.tables.decoding import as_text
from fopu._files.tables.delimited import DelimitedFile
from fopu._files.tables.json_file import JsonFile
from fopu._files.tables.locations import Location
from fopu._files.tables.parquet import ParquetFile
from fopu._files.tables.workbook import WorkbookFile
from fopu._files.tables.xml_file import XmlFile

_JSON_OPENING = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]])')
_READERS: dict[bytes, type[TableFile]] = {
    rb"PAR1": ParquetFile,
    rb"PK\x03\x04": WorkbookFile,
    rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(\?xml|disqus[ >]|rss[ >])": XmlFile,
}
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    rb"SQLite format 3": "an SQLite database",
    rb"ARROW1": "an Arrow or Feather file",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"(?i)\s*<(!doctype|html)": "HTML",
    rb'(?s).{8}\{"__metadata__"': "a model file",
}


def open_file(location: Location, options: ReadOptions, expect: Sequence[str]) -> TableFile:
    with location.open() as file:
        opening = file.read(64)
    if not opening:
        raise FopuError(f"{location.name} is empty.")
    for signature, kind in _OTHER_FORMATS.items():
        if re.match(signature, opening):
            raise FopuError(
                f"{location.name} is {kind}. fopu reads CSV, TSV, JSON Lines, JSON, Parquet, xlsx, "
                "and the XML of Disqus and WordPress."
            )
    for signature, reader in _READERS.items():
        if re.match(signature, opening.replace(b"\0", b"")):  # XML may be in UTF-16
            return reader(location, options, expect)

    location = as_text(location, options.encoding)
    with location.open() as content:
        text = content.read(1 << 16)
    if text.count(0) > max(len(text) / 100, 4):
        raise FopuError(f"{location.name} is not text. If it is, name its --encoding.")
    is_json = _JSON_OPENING.match(text) or location.suffix in (".json", ".jsonl", ".ndjson")
    return (JsonFile if is_json else DelimitedFile)(location, options, expect)
