"""What a command settles before its libraries load."""

import os
import sys


def limit_blas_threads() -> None:
    """Our own threads fill the cores, and idle BLAS threads spin. Call this before NumPy loads."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
