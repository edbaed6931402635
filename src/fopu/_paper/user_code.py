"""A researcher's function, named on the command line as `FILE.py:NAME`."""

import hashlib
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fopu._base.errors import FopuError


@dataclass(frozen=True)
class UserFunction:
    """`digest` is its file's, so that the journal runs the fits again after an edit."""

    name: str
    digest: str
    function: Callable[..., Any] = field(repr=False, compare=False)

    @classmethod
    def load(cls, address: str) -> Self:
        file, _, name = address.rpartition(":")
        if not Path(file).is_file():
            raise FopuError(f"Name a function as FILE.py:NAME. {address!r} names no such file.")
        try:
            function = runpy.run_path(file).get(name)
        except Exception as error:  # The file may raise anything.
            raise FopuError(f"{file} could not be run: {type(error).__name__}: {error}") from error
        if not callable(function):
            raise FopuError(f"{file} has no function {name!r}.")
        return cls(name, hashlib.sha256(Path(file).read_bytes()).hexdigest()[:12], function)

    def __str__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.function(*arguments)
        except Exception as error:
            raise FopuError(f"{self.name} raised {type(error).__name__}: {error}") from error
