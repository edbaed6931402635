"""Batches on Dask workers, with the results in order and only a few in flight."""

import pickle
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_worker

from fopu._base.errors import FopuError, FopuWarning, warn
from fopu._files.cluster.connection import WAIT_SECONDS
from fopu._files.cluster.pieces import pieces
from fopu._files.jobs.workers import Result
from fopu._files.tables import Batch
from fopu._files.tables.batching import Part

_TASKS_PER_SLOT = 2


class DaskWorkers:
    def __init__(self, client: Client) -> None:
        self._client = client

    def map(
        self, function: Callable[[Batch], Result], parts: Iterable[Part]
    ) -> Generator[Result, None, None]:
        job = _Job(function)
        slots = max(sum(self._client.nthreads().values()), 1)
        pending: deque[Future[Any]] = deque()
        self._client.register_plugin(job)
        try:
            for piece in (piece for part in parts for piece in pieces(part, slots)):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    pending.append(self._client.submit(_work, job.name, piece, pure=False))
                if len(pending) > _TASKS_PER_SLOT * slots:
                    yield from self._results(pending.popleft())
            while pending:
                yield from self._results(pending.popleft())
        finally:
            with suppress(OSError, RuntimeError):  # The scheduler may be what failed.
                self._client.cancel(list(pending))
                self._client.unregister_worker_plugin(job.name)

    def _results(self, future: "Future[Any]") -> list[Any]:
        """Dask gives a dead worker's task to another, but would wait for ever if none is left."""
        try:
            while True:
                with suppress(TimeoutError):
                    results, remarks = future.result(timeout=WAIT_SECONDS)
                    break
                if future.done():
                    raise FopuError("A worker timed out while reading the input.")
                self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except KilledWorker as error:
            raise FopuError("One task killed several workers. Give them more memory.") from error
        except (CancelledError, TimeoutError) as error:
            raise FopuError("The cluster lost its scheduler, or all its workers.") from error
        for remark in remarks:
            warn(remark)
        return list(results)


class _Job(WorkerPlugin):
    """Holds the function, with its model, on every worker, including those that join later.

    Scattered data would not do: it is lost with the workers that held it.
    """

    def __init__(self, function: Callable[[Batch], Any]) -> None:
        self.name = f"fopu-{uuid.uuid4().hex}"
        # The scheduler unpickles plugins too, and has no use for a model.
        self._pickled = pickle.dumps(function)

    def setup(self, worker: Worker) -> None:
        self.function = pickle.loads(self._pickled)


def _work(job_name: str, piece: Part) -> tuple[list[Any], set[str]]:
    job: Any = get_worker().plugins[job_name]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FopuWarning)
        results = list(map(job.function, piece.batches()))
    return results, {str(each.message) for each in caught if each.category is FopuWarning}
