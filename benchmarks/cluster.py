"""What Dask workers gain with the MiniLM encoder, and how many of them one learner can keep busy.

python benchmarks/cluster.py FILE     (FILE has the columns `text` and `label`)
"""

import argparse
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import pyarrow as pa
from _commands import Cost, reported_posts, run_fopu
from _trials import print_table

import fopu
from fopu._core.window.records import Records
from fopu._files.cluster.connection import local_cluster
from fopu._files.tables import write_table
from fopu._models.views import parts_of

ROWS_PER_FILE = 200
BILLION_A_DAY = 1e9 / 86_400


def whole_commands(posts: pa.Table) -> Iterator[list[str]]:
    Path("parts").mkdir()
    for start in range(0, len(posts), ROWS_PER_FILE):
        write_table(f"parts/{start}.parquet", posts[start : start + ROWS_PER_FILE])
    train = ["train", "--encoder", "hashed+minilm", "-o", "model.fopu"]
    run_fopu(*train, "parts/0.parquet")  # This downloads the encoder and compiles the kernels.
    models = set()

    def row(name: str, cost: Cost) -> list[str]:
        models.add(Path("model.fopu").read_bytes())
        if len(models) > 1:
            raise SystemExit(f"{name} gave another model.")
        return [name, f"{cost.seconds:.1f}", f"{len(posts) / cost.seconds:,.0f}"]

    cores = len(os.sched_getaffinity(0))
    yield row("one process, 1 core", run_fopu(*train, "parts", cores=1))
    yield row(f"one process, {cores} cores", run_fopu(*train, "parts"))
    for workers in sorted({1, cores}):
        with local_cluster(workers) as cluster:
            cost = run_fopu(*train, "parts", "--cluster", cluster.scheduler_address)
        yield row(f"a running cluster of {workers}", cost)
    yield row("`--cluster local`", run_fopu(*train, "parts", "--cluster", "local"))


def steps(encoder: str, posts: pa.Table) -> list[str]:
    """The two halves of training apart, each on one core."""
    model = fopu.Moderator(encoder=encoder)
    texts, reported = posts["text"].combine_chunks(), posts["reported"].to_numpy()
    model.learn(texts[:20], reported[:20])
    (reader, categories), records = parts_of(model), Records.of(len(posts), reported)
    start = time.perf_counter()
    encoded = reader.read(texts)
    encoding = len(posts) / (time.perf_counter() - start)
    repeats = max(20_000 // len(posts), 1)
    for _ in range(2):  # The first time gets past the small rounds that a model starts with.
        start = time.perf_counter()
        for _ in range(repeats):
            categories.overall.learn(encoded, records)
    learning = repeats * len(posts) / (time.perf_counter() - start)
    return [
        f"`{encoder}`",
        f"{encoding:,.0f}",
        f"{learning:,.0f}",
        f"{len(pickle.dumps(encoded)) / len(posts) / 1000:.1f}",
        f"{learning / encoding:,.1f}",
        f"{BILLION_A_DAY / encoding:,.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=2400, help="the rows that MiniLM encodes")
    arguments = parser.parse_args()
    os.environ["FOPU_CACHE"] = "off"
    posts, _ = reported_posts(arguments.file, 10 * arguments.rows)
    sample = posts[: arguments.rows]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_table(
            f"`fopu train --encoder hashed+minilm` on {len(sample):,} rows, no vector cached",
            ["how", "seconds", "rows a second"],
            whole_commands(sample),
        )
    print_table(
        "Each step on one core",
        [
            "encoder",
            "encoding, rows a second",
            "learning, rows a second",
            "kB sent a row",
            "cores that fill one learner",
            "cores to encode a billion a day",
        ],
        [steps("hashed", posts), steps("hashed+minilm", sample[: len(sample) // 4])],
    )


if __name__ == "__main__":
    main()
