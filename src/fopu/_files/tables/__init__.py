"""Users' files, read in batches and written whole."""

from fopu._files.tables.base import ReadOptions
from fopu._files.tables.batch import Batch
from fopu._files.tables.reports import ReportedColumn
from fopu._files.tables.source import Source, read_table
from fopu._files.tables.writing import write_table

__all__ = ["Batch", "ReadOptions", "ReportedColumn", "Source", "read_table", "write_table"]
