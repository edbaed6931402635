"""The errors and warnings that users see."""

import warnings
from importlib import import_module
from types import ModuleType


class FopuError(ValueError):
    """Bad input or settings. The message names the cause and, where there is one, the fix."""


class FopuWarning(UserWarning):
    """The work went on, but its result needs a second look."""


class DivergenceError(FopuError):
    """A step gave weights that are not finite or blew up. The model is as it was before it."""


def warn(message: str) -> None:
    warnings.warn(message, FopuWarning, stacklevel=3)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FopuError(
            f"This needs {module}, which comes with the '{extra}' extra. "
            f"In fopu's folder, run: pip install '.[{extra}]'"
        ) from error
