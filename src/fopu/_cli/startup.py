"""Sparing a command the work that its libraries would do for nothing as they load."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


def load_lightly(*, kernels: bool = True) -> None:
    """Call this first, before NumPy is imported. `kernels` says whether Numba will be needed."""
    if "numpy" in sys.modules:
        return
    # Our own threads fill the cores, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with _hidden("pandas"):  # PyArrow imports it, once, just to recognise its objects.
        import_module("pyarrow").array([])
    if kernels:
        with _hidden("scipy.linalg"):  # Numba imports it, once, to choose how to convolve.
            import_module("numba.np.arraymath")


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    class Refusal:
        def find_spec(self, name: str, *_: object) -> None:
            if name == module:
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, refusal := Refusal())
    try:
        yield
    finally:
        sys.meta_path.remove(refusal)
