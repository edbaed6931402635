"""What markup, reasons and a second table cost `fopu train`.

python benchmarks/forum.py FILE     (FILE has the columns `text` and `label`)
"""

import argparse
import html
import resource
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from _commands import reported_posts, run_fopu
from _trials import print_table

from fopu._files.tables import write_table

REPORTERS = 1000
MENTION = '<a href="https://forum.example/u/sam" class="mention">@sam</a>'


class Cost(NamedTuple):
    seconds: float  # of processor time, on all cores
    mebibytes: float


def train(*arguments: str, runs: int = 2) -> Cost:
    """The quickest of a few runs."""
    costs = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        mebibytes = run_fopu("train", *arguments, "-o", "model.fopu").mebibytes
        costs.append(
            Cost(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, mebibytes)
        )
    return min(costs)


def export(name: str, posts: pa.Table, reasons: int = 1) -> list[str]:
    """Write two tables, with 64-bit ids in no order. Returns the arguments that name them."""
    random = np.random.default_rng(0)
    ids = random.permutation(len(posts)) + (1 << 60)
    reported = ids[np.asarray(posts["reported"]) > 0]
    flagged = random.permutation(np.repeat(reported, 1 + random.poisson(0.5, len(reported))))
    flags = {
        "post_id": flagged,
        "reporter": random.integers(REPORTERS, size=len(flagged)),
        "reason": [f"reason {post % reasons}" for post in flagged.tolist()],
    }
    write_table(f"posts-{name}", pa.table({"id": ids, "text": posts["text"]}))
    write_table(f"flags-{name}", pa.table(flags))
    return [f"posts-{name}", "--reports", f"flags-{name}"]


def in_html(text: str) -> str:
    lines = filter(None, html.escape(text).splitlines())
    return f"<p>{MENTION} {'</p><p>'.join(lines)}</p>"


def comparisons(posts: pa.Table, times: int) -> Iterator[tuple[str, Cost, Cost]]:
    many = pa.concat_tables([posts] * times)
    write_table("plain.parquet", many)
    marked_up = pa.array(list(map(in_html, posts["text"].to_pylist())) * times)
    write_table("html.parquet", many.set_column(0, "text", marked_up))
    plain = train("plain.parquet")
    yield "plain posts, and the same in HTML", plain, train("html.parquet")

    one, five = export("1.parquet", many), export("5.parquet", many, reasons=5)
    joined, by_five = train(*one), train(*five, "--by-reason")
    yield "one table, and two", plain, joined
    yield "`--by-reason` with one reason, and with five", train(*one, "--by-reason"), by_five
    yield "no `--by-reason`, and five reasons", joined, by_five

    for suffix, kind in {"csv": "CSV", "parquet": "Parquet"}.items():
        small = export(f"small.{suffix}", many)
        large = export(f"large.{suffix}", pa.concat_tables([many] * 10))
        yield f"two tables in {kind}, and ten times the rows", train(*small), train(*large, runs=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, help="use only this many of the file's rows")
    parser.add_argument("--times", type=int, default=1, help="repeat those rows so many times")
    arguments = parser.parse_args()
    posts, _ = reported_posts(arguments.file, arguments.rows)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_table("few.parquet", posts[:100])
        start_up = train("few.parquet").seconds
        print_table(
            f"{arguments.times * len(posts):,} posts, and {start_up:.1f} seconds to start",
            [
                "`fopu train` on",
                "processor seconds",
                "ratio",
                "less the start",
                "peak MiB",
                "ratio",
            ],
            (
                [
                    name,
                    f"{first.seconds:.1f}, {second.seconds:.1f}",
                    f"{second.seconds / first.seconds:.2f}",
                    f"{(second.seconds - start_up) / (first.seconds - start_up):.2f}",
                    f"{first.mebibytes:.0f}, {second.mebibytes:.0f}",
                    f"{second.mebibytes / first.mebibytes:.2f}",
                ]
                for name, first, second in comparisons(posts, arguments.times)
            ),
        )


if __name__ == "__main__":
    main()
