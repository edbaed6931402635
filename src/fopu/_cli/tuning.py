"""Settings of the whole process that make `train` and `score` quicker."""

import ctypes
import platform
from importlib import import_module

import typer

from fopu._base.importing import without_extras

_MALLOC = {-1: 64 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD


def tune_process(context: typer.Context) -> None:
    if not context.obj:  # The command runs inside some other program.
        return
    # glibc would give each batch's arrays back to the system, and fault in the next one's anew.
    if platform.libc_ver()[0] == "glibc":
        for setting, size in _MALLOC.items():
            ctypes.CDLL(None).mallopt(setting, size)
    with without_extras():
        import_module("pyarrow").array([])
        import_module("numba.np.arraymath")
