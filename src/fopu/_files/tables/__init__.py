"""Users' files, read in batches and written whole."""

from fopu._files.tables.base import ReadOptions
from fopu._files.tables.batch import Batch
from fopu._files.tables.batching import Selection
from fopu._files.tables.reports import ReportedColumn
from fopu._files.tables.source import Source, read_table
from fopu._files.tables.writing import open_writer, write_table

__all__ = [
    "Batch",
    "ReadOptions",
    "ReportedColumn",
    "Selection",
    "Source",
    "open_writer",
    "read_table",
    "write_table",
]
