"""Compute equal distance and kernel matrices once, for instance along a tuning grid."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from mimn_engine.data.bags import Bags

_MAX_BYTES = 1 << 29
_store: ContextVar[dict[Hashable, np.ndarray] | None] = ContextVar("matrices", default=None)


@contextmanager
def reusing_matrices() -> Iterator[None]:
    """Inside the block, on this thread, a matrix between the same bags is computed only once.

    Matrices are found by the content of the scaled bags, so nothing can pass from one fold to another.
    """
    outer = _store.get()
    token = _store.set({} if outer is None else outer)
    try:
        yield
    finally:
        _store.reset(token)


def reused(what: Hashable, bags: Bags, others: Bags | None, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """`compute()`, or a copy of what it gave for the same `what` and bags inside `reusing_matrices`."""
    store = _store.get()
    if store is None:
        return compute()
    key = what, _fingerprint(bags), None if others is None else _fingerprint(others)
    store[key] = matrix = store.pop(key) if key in store else compute()
    while sum(kept.nbytes for kept in store.values()) > _MAX_BYTES:
        del store[next(iter(store))]  # the one unused for longest
    return matrix.copy()


def _fingerprint(bags: Bags) -> Hashable:
    digest = hashlib.sha256(np.ascontiguousarray(bags.instances).data).digest()
    return digest, bags.instances.dtype.str, bags.offsets.tobytes()
