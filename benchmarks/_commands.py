"""Time whole commands, and read their peak memory. Linux only."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from _trials import Condition, Corpus

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import json, os, resource, subprocess, sys, time
cap, cores, command = json.loads(sys.argv[1])
if cap:
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
start = time.perf_counter()
status = subprocess.call(command, stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, status]))
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float  # of all its threads, which other work on the machine hardly changes
    mebibytes: float
    said: str


def run(
    *command: object, expect: int = 0, memory_cap: int | None = None, cores: int | None = None
) -> Cost:
    request = json.dumps([memory_cap, cores, list(map(str, command))])
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, request], capture_output=True, text=True, check=True
    )
    *figures, status = json.loads(done.stdout)
    if status != expect:
        raise SystemExit(f"{request} exited with {status}:\n{done.stderr}")
    return Cost(*figures, done.stderr.strip())


def run_fopu(*arguments: object, **options: int | None) -> Cost:
    return run(sys.executable, "-m", "fopu", *arguments, **options)


def reported_posts(path: Path, rows: int | None = None) -> tuple[pa.Table, np.ndarray]:
    """A labelled file, shuffled, with half of its positives reported; and the labels apart."""
    corpus = Corpus.read(path)
    stream = Condition().stream(corpus, seed=0).part(slice(rows))
    posts = pa.table({"text": corpus.texts.take(stream.rows), "reported": stream.reported})
    return posts, corpus.label[stream.rows]
