"""Users' files, read in batches and written whole."""

from fopu._tables.base import ReadOptions
from fopu._tables.batch import Batch
from fopu._tables.batching import Selection
from fopu._tables.reports import ReportedColumn
from fopu._tables.source import Source, read_table
from fopu._tables.writing import open_writer, write_table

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
