"""The same read, encode, score and count steps, on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from fopu._base.errors import require
from fopu._files.jobs.workers import Result, Threads, Workers
from fopu._files.tables import Batch, Source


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


def map_batches(
    source: Source,
    columns: Sequence[str] | None,
    function: Callable[[Batch], Result],
    cluster: str | None = None,
) -> Iterator[Result]:
    """`function` of each batch, in order. For a cluster, it and its results must pickle."""
    with (
        open_workers(cluster) as workers,
        closing(workers.map(function, source.selections(columns))) as results,
    ):
        yield from results
