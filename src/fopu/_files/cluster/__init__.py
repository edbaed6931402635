"""The same read, encode, score and count steps, on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from fopu._base.errors import require
from fopu._files.jobs.workers import Threads, Workers


@contextmanager
def open_workers(cluster: str | None) -> Iterator[Workers]:
    """Threads, unless `cluster` is "local" or a scheduler's address."""
    if cluster is None:
        yield Threads()
        return
    require("distributed", "cluster")
    from fopu._files.cluster.connection import connect
    from fopu._files.cluster.workers import DaskWorkers

    with connect(cluster) as client:
        yield DaskWorkers(client)
