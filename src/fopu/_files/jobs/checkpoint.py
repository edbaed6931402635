"""A long training's progress, kept beside its output so that the same command can go on from it."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

from fopu._base import modelfile
from fopu._models.loading import restore
from fopu._models.moderator import Moderator
from fopu._models.views import state_of

_SECONDS_BETWEEN_SAVES = 120


class Checkpoint:
    """It belongs to one job: the same `options`, on `inputs` that have not changed."""

    def __init__(self, output: Path, options: object, inputs: Iterable[str | Path]) -> None:
        self.path, paths = output.with_name(f"{output.name}.partial"), list(map(Path, inputs))
        self.is_possible = all(map(Path.is_file, paths))  # A pipe or a URL may change unseen.
        files = [(it, it.stat().st_size, it.stat().st_mtime_ns) for it in paths if self.is_possible]
        self._job = hashlib.sha256(ascii((options, files)).encode()).hexdigest()
        self._saved_at = time.monotonic()

    def resumed(self) -> tuple[Moderator, int] | None:
        """The model, and how many rows it has learned."""
        state = modelfile.load(self.path) if self.path.exists() else {}
        if state.get("job") != self._job:
            return None
        model = restore(state, str(self.path))
        assert isinstance(model, Moderator)
        return model, int(state["rows_done"])

    def keep(self, model: Moderator, rows: int) -> None:
        """Save the model, which has learned so many rows, if that is due."""
        if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES:
            modelfile.save(self.path, state_of(model) | {"job": self._job, "rows_done": rows})
            self._saved_at = time.monotonic()
