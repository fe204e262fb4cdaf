"""Thread limits for our own processes. The library itself leaves them alone."""

import os


def use_one_thread() -> None:
    """Call before NumPy is imported. Its matrices here are small, and idle BLAS workers spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
