"""A real scheduler and real worker processes, all on loopback."""

import filecmp
import json
import os
import signal
import socket
from contextlib import nullcontext
from pathlib import Path

import pytest

import fopu
from fopu._files.cluster import open_workers
from fopu._files.cluster.connection import connect, local_cluster
from fopu._files.cluster.pieces import pieces
from fopu._files.jobs.checking import check_rows
from fopu._files.jobs.columns import Columns
from fopu._files.jobs.training import Training
from fopu._files.tables import Batch, Source, write_table

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture(scope="module")
def address():
    with local_cluster(workers=2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def folder(forum, tmp_path_factory):
    """Files for each way in: row ranges, whole files, and rows that the command reads or mixes."""
    folder = tmp_path_factory.mktemp("posts")
    posts = forum.select(["text", "reported"])
    write_table(folder / "1.parquet", posts)
    write_table(folder / "2.csv.gz", posts[:2100])
    write_table(folder / "3.jsonl", posts[2100:2500])
    write_table(folder / "4.xlsx", posts[2500:2700])
    write_table(folder / "5.csv", posts[2700:].sort_by("reported"))
    return folder


def test_train_score_and_audit_equal_one_process(run_cli, address, folder):
    for name, flags in {"alone": [], "shared": ["--cluster", address]}.items():
        run_cli("train", folder, "-o", f"{name}.fopu", *flags)
        run_cli("score", "alone.fopu", f"file://{folder}/*", "-o", f"{name}.csv", *flags)
        run_cli("audit", folder, "--model", "alone.fopu", "--json", f"{name}.json", *flags)
    for suffix in ("fopu", "csv"):
        assert filecmp.cmp(f"shared.{suffix}", f"alone.{suffix}", shallow=False)
    shared, alone = (json.loads(Path(f"{name}.json").read_text()) for name in ("shared", "alone"))
    assert shared == alone | {"next_command": None}  # which would give the scheduler's address away


def test_a_bad_row_found_by_a_worker_is_named(run_cli, address):
    Path("posts.csv").write_text("text,reported\na,0\nb,maybe\n")
    outcome = run_cli("train", "posts.csv", "-o", "model.fopu", "--cluster", address, expect=2)
    assert outcome.err.startswith("Error: posts.csv, line 3")


def test_a_worker_killed_midway_changes_nothing(address, folder):
    def trained(cluster, advance):
        model = fopu.Moderator()
        with Source(folder, expect=["text"]) as source, open_workers(cluster) as workers:
            columns = Columns.find(source)
            runs = check_rows(source, columns, workers, int)
            Training(model, source, columns).learn(runs, workers, advance)
        model.save("model.fopu")
        return Path("model.fopu").read_bytes()

    with connect(address) as client:
        before = client.run(os.getpid)
        doomed = [min(before.values())]
        found = trained(address, lambda rows: doomed and os.kill(doomed.pop(), signal.SIGKILL))
        client.wait_for_workers(2, timeout=120)
        assert client.run(os.getpid) != before
    assert found == trained(None, int)


def test_local_asks_for_a_cluster_of_its_own(run_cli, address, folder, monkeypatch):
    unused = [nullcontext(address)]  # which `local_cluster` started
    monkeypatch.setattr("fopu._files.cluster.connection.local_cluster", unused.pop)
    run_cli("train", folder / "2.csv.gz", "-o", "alone.fopu")
    run_cli("train", folder / "2.csv.gz", "-o", "shared.fopu", "--cluster", "local")
    assert not unused
    assert filecmp.cmp("shared.fopu", "alone.fopu", shallow=False)


def test_workers_read_what_is_small_or_can_be_entered_midway(folder, monkeypatch):
    monkeypatch.setattr("fopu._files.cluster.pieces.WHOLE_FILE_BYTES", 100_000)
    with Source([folder / "1.parquet", folder / "2.csv.gz", folder / "3.jsonl"]) as source:
        found = [piece for part in source.selections() for piece in pieces(part, slots=2)]
        sizes = [sum(map(len, piece.batches())) for piece in found]
    assert sizes == [2000, 2000, 500, 2000, 100, 400]
    assert [isinstance(piece, Batch) for piece in found] == [False] * 3 + [True] * 2 + [False]


def test_a_wrong_address_is_explained(run_cli, folder, monkeypatch):
    monkeypatch.setattr("fopu._files.cluster.connection.WAIT_SECONDS", 0.2)
    train = ["train", folder / "3.jsonl", "-o", "model.fopu", "--cluster"]
    assert "'local' or an address" in run_cli(*train, "locl", expect=2).err
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        nobody = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "Cannot reach" in run_cli(*train, nobody, expect=2).err
