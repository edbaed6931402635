"""What ten times the rows cost, and how quickly oversized input is refused.

python benchmarks/scaling.py FILE     (FILE has the columns `text` and `label`)
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import pyarrow as pa
from _commands import reported_posts, run_fopu
from _trials import print_table

from fopu._files.tables import write_table

MEMORY_CAP = 2 << 30


def growth(posts: pa.Table, formats: list[str]) -> Iterator[list[str]]:
    for suffix in formats:
        write_table(f"small.{suffix}", posts)
        write_table(f"large.{suffix}", pa.concat_tables([posts] * 10))
    run_fopu("train", f"small.{formats[0]}", "-o", "model.fopu")  # This also compiles the kernels.
    for suffix in formats:
        commands = {
            "train": ["train", "-o", "new.fopu"],
            "score": ["score", "model.fopu", "-o", f"scored.{suffix}"],
            "audit": ["audit", "--model", "model.fopu"],
        }
        for name, command in commands.items():
            small, large = (run_fopu(*command, f"{size}.{suffix}") for size in ("small", "large"))
            yield [
                f"`{name}`, .{suffix}",
                f"{small.processor_seconds:.1f}, {large.processor_seconds:.1f}",
                f"{large.processor_seconds / small.processor_seconds:.1f}",
                f"{small.mebibytes:.0f}, {large.mebibytes:.0f}",
                f"{large.mebibytes / small.mebibytes:.2f}",
            ]


def refusals() -> Iterator[list[str]]:
    cases: dict[str, list[str]] = {}
    huge_cell = pa.table({"text": ["hello", "spam " * 20_000_000], "reported": [0, 1]})
    for suffix in ("csv", "csv.gz", "jsonl", "parquet"):
        write_table(f"cell.{suffix}", huge_cell)
        cases[f"100 MB in one cell, .{suffix}"] = ["train", f"cell.{suffix}", "-o", "new.fopu"]

    ids = range(1_000_000)
    users = {"text": ["hello"] * len(ids), "reported": [id % 2 for id in ids], "user": ids}
    write_table("users.parquet", pa.table(users))
    for command in (["train", "-o", "new.fopu"], ["audit", "--model", "model.fopu"]):
        arguments = [*command, "users.parquet", "--group-column", "user"]
        cases[f"a million groups, `{command[0]}`"] = arguments

    Path("huge.fopu").write_bytes(claiming_a_huge_array(Path("model.fopu").read_bytes()))
    cases["a model that claims a 1 TiB array"] = ["score", "huge.fopu", "users.parquet"]

    for name, command in cases.items():
        cost = run_fopu(*command, expect=2, memory_cap=MEMORY_CAP)
        if "Out of memory" in cost.said:
            raise SystemExit(f"{name}: the memory cap was met before any stated limit.")
        yield [name, f"{cost.processor_seconds:.1f}", f"{cost.mebibytes:.0f}"]


def claiming_a_huge_array(model: bytes) -> bytes:
    end = 8 + int.from_bytes(model[:8], "little")
    header = json.loads(model[8:end])
    size = len(model) - end
    header["[]"] = {"dtype": "U8", "shape": [1 << 40], "data_offsets": [size, size + (1 << 40)]}
    claim = json.dumps(header, separators=(",", ":")).encode()
    return len(claim).to_bytes(8, "little") + claim + model[end:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, help="use only this many of the file's rows")
    parser.add_argument("--formats", nargs="+", default=["csv", "parquet"], metavar="SUFFIX")
    arguments = parser.parse_args()
    posts, _ = reported_posts(arguments.file, arguments.rows)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_table(
            f"{len(posts):,} rows, and {10 * len(posts):,}",
            ["command", "processor seconds", "ratio", "peak MiB", "ratio"],
            growth(posts, arguments.formats),
        )
        print_table(
            f"Refused, with memory capped at {MEMORY_CAP >> 30} GiB",
            ["input", "processor seconds", "peak MiB"],
            refusals(),
        )


if __name__ == "__main__":
    main()
