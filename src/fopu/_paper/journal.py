"""Run jobs in parallel, each at most once. A stopped run goes on where it was."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias, TypeVar

import joblib

from fopu._base.arrays import State
from fopu._paper.data.dataset import Dataset

# It lacks only the data. Its function's name and its arguments say which job it is.
Job: TypeAlias = partial[State]
# (what, how many, of which unit) -> a function that counts those done.
Progress: TypeAlias = Callable[[str, int, str], AbstractContextManager[Callable[[int], None]]]
_Name = TypeVar("_Name")


class Journal:
    """A file with a line for each finished job."""

    def __init__(self, path: Path, processes: int, progress: Progress) -> None:
        self._path, self._processes, self.progress = path, processes, progress
        self._outcomes: dict[str, State] = {}
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError, TypeError, LookupError):  # a line cut short by the stop
                entry = json.loads(line)
                self._outcomes[entry["job"]] = dict(entry["outcome"])

    def run(
        self, stage: str, data: Dataset, jobs: Mapping[_Name, list[Job]]
    ) -> dict[_Name, list[State]]:
        """Each job's outcome on `data`, in its place."""
        setting = f"{version('fopu')} {data.digest[:12]} {data.share:.6f}"

        def key(job: Job) -> str:
            return f"{setting} {job.func.__name__}{job.args}"

        asked = {key(job): job for some in jobs.values() for job in some}
        if new := {name: job for name, job in asked.items() if name not in self._outcomes}:
            with (
                self.progress(stage, len(new), "fits") as advance,
                joblib.parallel_config("loky", inner_max_num_threads=1),
            ):
                parallel = joblib.Parallel(self._processes, return_as="generator", batch_size=1)
                done = parallel(joblib.delayed(job)(data) for job in new.values())
                for name, outcome in zip(new, done, strict=True):
                    self._outcomes[name] = outcome
                    with self._path.open("a", encoding="utf-8") as file:
                        file.write("\n" + json.dumps({"job": name, "outcome": outcome}))
                    advance(1)
        return {name: [self._outcomes[key(job)] for job in some] for name, some in jobs.items()}
