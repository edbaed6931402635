"""Settings of the whole process that make `train` and `score` quicker."""

import ctypes
import platform
import sys
from importlib import import_module

import typer

_MALLOC = {-1: 64 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD


def tune_process(context: typer.Context) -> None:
    if not context.obj:  # The command runs inside some other program.
        return
    # glibc would give each batch's arrays back to the system, and fault in the next one's anew.
    if platform.libc_ver()[0] == "glibc":
        for setting, size in _MALLOC.items():
            ctypes.CDLL(None).mallopt(setting, size)
    # Arrow looks once for pandas, and Numba for SciPy's BLAS. Neither is needed, and both are slow.
    sys.meta_path.insert(0, hiding := _Hiding())
    try:
        import_module("pyarrow").array([])
        import_module("numba.np.arraymath")
    finally:
        sys.meta_path.remove(hiding)


class _Hiding:
    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "scipy.linalg"):
            raise ModuleNotFoundError(name)
