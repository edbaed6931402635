"""Compilation of the kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first call, release the GIL, and keep the machine code where that is possible."""
    try:
        compiled = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no folder is writable
        compiled = numba.njit(function, nogil=True, error_model="numpy")
    return cast("_Function", compiled)
