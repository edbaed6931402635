"""Which model to choose: quality and time against the number of reports, and on hard sentences.

Each model learns one stream, and is tested on its last fifth at each number of reports. The file
has `text` and either `label`, of which half the positives are reported, or `votes` as for
readers.py. Results are kept in the cache, so a stopped run goes on with the models that are left.
"""

import argparse
import json
import pkgutil
import re
import time
import tomllib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from _peers import CACHE
from _trials import Condition, Corpus, Stream, f1, gap, mcc, print_table
from readers import REPORT_RATE, read_by_people

from fopu import FopuWarning, Moderator

SHARE_LEARNED = 0.8
HARD_CASES = tomllib.loads(Path(__file__).with_name("hard_cases.toml").read_text())


def community(path: Path, seed: int) -> tuple[Corpus, Stream]:
    if "label" in pq.read_schema(path).names:
        corpus = Corpus.read(path)
        return corpus, Condition().stream(corpus, seed)
    table, random = pq.read_table(path), np.random.default_rng(seed)
    objects, label = read_by_people(table["votes"].to_pylist(), random)
    rows = random.permutation(len(label))
    corpus = Corpus(table["text"].combine_chunks(), label, np.zeros(len(label), bool))
    return corpus, Stream.of(rows, objects[rows] & (random.random(len(rows)) < REPORT_RATE))


def measure(settings: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    corpus, stream = community(options.file, options.seed)
    stream = stream.part(slice(options.rows))
    last = int(SHARE_LEARNED * len(stream.rows))
    held = stream.rows[last:]
    label = corpus.label[held]
    ends = np.searchsorted(np.cumsum(stream.reported), options.reports, side="left") + 1
    model, learned, stages, seconds = Moderator(**settings), 0, [], 0.0
    for end in [*ends.tolist(), last]:
        part, began = stream.part(slice(learned, end)), time.process_time()
        model.learn(corpus.texts.take(part.rows), part.reported)
        learned, seconds, began = end, seconds + time.process_time() - began, time.process_time()
        flagged = model.flag(corpus.texts.take(held))
        per_second = len(held) / (time.process_time() - began)
        stages.append([f1(label, flagged), mcc(label, flagged), flagged.mean()])
        print(f"{end:,} posts, {seconds:.0f} s:", np.round(stages[-1], 3), flush=True)
    if options.keep and "base" not in settings:
        model.save(options.keep / f"{'-'.join([options.file.stem, *settings.values()])}.fopu")
    return {
        "stages": stages,
        "gap": gap(label, flagged, corpus.group[held]),
        "seconds": seconds,
        "per_second": per_second,
        "hard": [
            model.flag(texts).mean() for side in HARD_CASES.values() for texts in side.values()
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--base", help="a function from texts to probabilities, as module:name")
    parser.add_argument("--transformer", default="minilm")
    parser.add_argument("--only", nargs="+", choices=["default", "base", "frozen", "fine-tuned"])
    parser.add_argument("--reports", type=int, nargs="*", default=[50, 200, 1000])
    parser.add_argument("--rows", type=int, help="use only so many posts")
    parser.add_argument("--keep", type=Path, help="a folder for the models that have no base")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)

    models: dict[str, dict[str, Any]] = {"default": {}}
    if options.base:
        models["base"] = {"base": pkgutil.resolve_name(options.base)}
    models["frozen"] = {"encoder": f"hashed+{options.transformer}"}
    models["fine-tuned"] = {"fine_tune": options.transformer}
    run = {
        name: value
        for name, value in vars(options).items()
        if name not in ("only", "keep", "cache")
    }
    folder = options.cache / "choices" / re.sub(r"\W+", "-", str([*run.values()]))
    folder.mkdir(parents=True, exist_ok=True)
    found = {}
    for name in options.only or models:
        if not (kept := folder / f"{name}.json").exists():
            kept.write_text(json.dumps(measure(models[name], options)))
        found[name] = json.loads(kept.read_text())

    counts = [*(f"{count:,} reports" for count in options.reports), "all"]
    print_table(
        "F1, and the processor time with all posts",
        ["model", *counts, "MCC", "flagged", "gap", "seconds to learn", "posts scored a second"],
        (
            [
                name,
                *(stage[0] for stage in it["stages"]),
                *it["stages"][-1][1:],
                it["gap"],
                *(f"{it[cost]:,.0f}" for cost in ("seconds", "per_second")),
            ]
            for name, it in found.items()
        ),
    )
    kinds = [f"{kind} ({side})" for side, cases in HARD_CASES.items() for kind in cases]
    print_table(
        "Hard sentences flagged",
        ["model", *kinds],
        ([name, *(f"{share:.0%}" for share in it["hard"])] for name, it in found.items()),
    )


if __name__ == "__main__":
    main()
