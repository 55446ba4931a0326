"""The Mahalanobis distance between two bags' means, under their pooled and regularised covariance."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.pairwise import check_pair_count
from mimn_engine.numerics.threads import run_all
from mimn_engine.progress import in_chunks

# Each bag's covariance gains the first, and the second × its trace, on the diagonal. The first makes the
# distance exist for any bags; the second keeps it computable when features are in huge units.
Ridges = tuple[float, float]
RIDGES = (1e-3, 1e-9)
_GROUP_VALUES = 700  # two groups' matrices hold about the square of this


@dataclass(frozen=True)
class _Group:
    """Bags of one size, with half of each one's covariance as `factors`ᵀ `factors` or written out."""

    members: np.ndarray
    means: np.ndarray
    ridges: np.ndarray
    factors: np.ndarray | None  # kept for bags with fewer instances than features
    written_out: np.ndarray | None

    @property
    def covariances(self) -> np.ndarray:
        if self.factors is not None:
            return self.factors.mT @ self.factors
        assert self.written_out is not None
        return self.written_out


def mahalanobis_distances(bags: Bags, others: Bags | None, ridges: Ridges, message: str) -> np.ndarray:
    columns = bags if others is None else others
    check_pair_count(len(bags), len(columns))
    origin = columns.instances[0].astype(np.float64)
    firsts = _groups(bags, origin, ridges)
    seconds = firsts if others is None else _groups(others, origin, ridges)
    result = np.empty((len(bags), len(columns)))

    def fill(pair: tuple[_Group, _Group]) -> None:
        first, second = pair
        values = _between(first, second)
        if first is second:
            values = (values + values.T) / 2
        result[first.members[:, None], second.members] = values
        if others is None:
            result[second.members[:, None], first.members] = values.T

    pairs = [(first, second) for i, first in enumerate(firsts) for second in seconds[i * (others is None) :]]
    run_all(fill, pairs, message)
    return result


def _groups(bags: Bags, origin: np.ndarray, ridges: Ridges) -> list[_Group]:
    groups, sizes, d = [], bags.sizes, bags.n_features
    for size in np.unique(sizes)[::-1].tolist():
        same = np.flatnonzero(sizes == size)
        step = max(1, _GROUP_VALUES // max(min(2 * size, d), int(np.sqrt(d))) // (1 + size // 1000))
        for chunk in in_chunks(len(same), step):
            members = same[chunk]
            factors = bags[members].instances.reshape(len(members), size, d) - origin
            means = factors.mean(axis=1)
            factors -= means[:, None]
            factors /= np.sqrt(2 * max(size - 1, 1))
            added = ridges[0] / 2 + ridges[1] * np.einsum("bij,bij->b", factors, factors)
            forms = (factors, None) if size < d else (None, factors.mT @ factors)
            groups.append(_Group(members, means, added, *forms))
    return groups


def _between(first: _Group, second: _Group) -> np.ndarray:
    gaps = first.means[:, None] - second.means
    ridges = first.ridges[:, None] + second.ridges
    left, right = first.factors, second.factors
    if left is None or right is None or left.shape[1] + right.shape[1] >= gaps.shape[2]:
        return _quadratic_form(first.covariances[:, None] + second.covariances, ridges, gaps)
    # Woodbury's identity: a system as small as the two bags, however many features there are.
    (a, n, d), (b, m, _) = left.shape, right.shape
    gram = np.empty((a, b, n + m, n + m))
    gram[..., :n, :n], gram[..., n:, n:] = (left @ left.mT)[:, None], right @ right.mT
    gram[..., :n, n:] = (left.reshape(-1, d) @ right.reshape(-1, d).T).reshape(a, n, b, m).swapaxes(1, 2)
    gram[..., n:, :n] = gram[..., :n, n:].mT
    along = np.concatenate([gaps @ left.mT, (gaps.swapaxes(0, 1) @ right.mT).swapaxes(0, 1)], axis=2)
    return np.maximum(np.vecdot(gaps, gaps) - _quadratic_form(gram, ridges, along), 0) / ridges


def _quadratic_form(matrices: np.ndarray, ridges: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """vᵀ (M + ridge × I)⁻¹ v for stacks of each. Overwrites the matrices."""
    np.einsum("...ii->...i", matrices)[:] += ridges[..., None]
    return np.vecdot(vectors, np.linalg.solve(matrices, vectors[..., None])[..., 0])
