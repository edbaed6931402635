import pytest
from hypothesis import assume

from fopu import FopuWarning
from fopu._files.tables import ReadOptions, Source


@pytest.fixture
def file(tmp_path):
    """Write a file and give its path."""

    def write(content, name="posts.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read():
    """The cells of the named columns, as a tuple of strings for each row."""

    def rows(paths, *columns, **options):
        columns = columns or ("text", "reported")
        with Source(paths, ReadOptions(**options), expect=columns) as source:
            names = [source.find(column) for column in columns]
            return [
                row
                for batch in source.batches(names)
                for row in zip(*(batch.texts(name).to_pylist() for name in names), strict=True)
            ]

    return rows


@pytest.fixture
def unless_ambiguous():
    """Drop a generated TSV file whose quotes can be read both ways, as the reader then says."""

    def call(function, *arguments):
        try:
            return function(*arguments)
        except FopuWarning as warning:
            assume("is a whole row" not in str(warning))
            raise

    return call


@pytest.fixture
def block_bytes(monkeypatch):
    """Make the reader's blocks small, so that a short file crosses many."""
    return lambda size: monkeypatch.setattr("fopu._files.tables.decoding.BLOCK_BYTES", size)
