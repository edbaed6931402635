"""Starting a cluster on this machine, or joining one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version

from distributed import Client, LocalCluster

from fopu._base.errors import FopuError

WAIT_SECONDS = 30


@contextmanager
def connect(cluster: str) -> Iterator[Client]:
    with ExitStack() as stack:
        target = stack.enter_context(local_cluster()) if cluster == "local" else _address(cluster)
        try:
            client = stack.enter_context(Client(target, timeout=WAIT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise FopuError(f"Cannot reach a Dask scheduler at {cluster}: {error}") from error
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError as error:
            raise FopuError(f"The scheduler at {cluster} has no workers.") from error
        _check_versions(client)
        yield client


def local_cluster(workers: int | None = None) -> LocalCluster:
    """A process for each core. Every socket is on loopback, the scheduler's status page too."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


def _address(cluster: str) -> str:
    if not cluster.rpartition(":")[2].isdecimal():
        raise FopuError(
            f"--cluster is 'local' or an address like tcp://host:8786, not {cluster!r}."
        )
    return cluster


def _check_versions(client: Client) -> None:
    """Another version could encode texts differently, and nothing else would show it."""
    ours = version("fopu")
    for worker, theirs in client.run(version, "fopu", on_error="return").items():
        if theirs != ours:
            found = f"has fopu {theirs}" if isinstance(theirs, str) else "lacks fopu"
            raise FopuError(f"The worker {worker} {found}. Install fopu {ours} on every worker.")
