"""Keep a library from importing a slow one that it only looks for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_extras() -> Iterator[None]:
    """Arrow looks once for pandas, and Numba for SciPy's BLAS. fopu needs neither of them to."""
    sys.meta_path.insert(0, hiding := _Hiding())
    try:
        yield
    finally:
        sys.meta_path.remove(hiding)


class _Hiding:
    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "scipy.linalg"):
            raise ModuleNotFoundError(name)
