"""Compute equal distance and kernel matrices once, for instance along a tuning grid."""

from collections.abc import Iterator
from contextlib import contextmanager

from mimn_engine.numerics.matrix_cache import CACHE


@contextmanager
def reusing_matrices() -> Iterator[None]:
    """Inside the block, on this thread, a matrix between the same bags is computed only once.

    Matrices are found by the content of the scaled bags, so nothing can pass from one fold to another.
    """
    outer = CACHE.get()
    token = CACHE.set({} if outer is None else outer)
    try:
        yield
    finally:
        CACHE.reset(token)
