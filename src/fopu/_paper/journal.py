"""Finished jobs, a line for each, so that a stopped run goes on where it was."""

import json
from contextlib import suppress
from pathlib import Path

from fopu._base.arrays import State


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._outcomes: dict[str, State] = {}
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError, TypeError, LookupError):  # a line cut short by the stop
                entry = json.loads(line)
                self._outcomes[entry["job"]] = dict(entry["outcome"])

    def __contains__(self, job: str) -> bool:
        return job in self._outcomes

    def __getitem__(self, job: str) -> State:
        return self._outcomes[job]

    def add(self, job: str, outcome: State) -> None:
        self._outcomes[job] = outcome
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({"job": job, "outcome": outcome}))
