"""Matrices between bags, kept by the bags' content while a cache is set."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.matrices import is_beyond_memory, sha256_of

_MAX_BYTES = 1 << 29
CACHE: ContextVar[dict[Hashable, np.ndarray] | None] = ContextVar("matrices", default=None)


def reused(what: Hashable, bags: Bags, others: Bags | None, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """`compute()`, or a copy of what it gave for the same `what` and bags while this thread has a cache."""
    store = CACHE.get()
    if store is None or is_beyond_memory(bags.instances):
        return compute()
    key = what, _fingerprint(bags), None if others is None else _fingerprint(others)
    store[key] = matrix = store.pop(key) if key in store else compute()
    while sum(kept.nbytes for kept in store.values()) > _MAX_BYTES:
        del store[next(iter(store))]  # the one unused for longest
    return matrix.copy()


def _fingerprint(bags: Bags) -> Hashable:
    digest = sha256_of(bags.instances).digest()
    return digest, bags.instances.dtype.str, bags.offsets.tobytes()
